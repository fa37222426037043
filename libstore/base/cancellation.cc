#include "libstore/base/cancellation.h"

#include <atomic>
#include <utility>

#include "libstore/base/cancellation_scope.h"
#include "libstore/base/error.h"

namespace stele {
namespace {
constinit std::atomic<bool> cancelled{false};
constinit thread_local const Cancellation* current_cancellation = nullptr;
}  // namespace

void RequestCancellation() { cancelled.store(true, std::memory_order_relaxed); }
void ClearCancellation() { cancelled.store(false, std::memory_order_relaxed); }

void ThrowIfCancelled() {
  if (cancelled.load(std::memory_order_relaxed)) Fail(ErrorCode::kCancelled, "cancelled");
  if (current_cancellation != nullptr) current_cancellation->ThrowIfRequested();
}

void Cancellation::Request(std::string reason) {
  std::call_once(once_, [&] {
    reason_ = std::move(reason);
    is_requested_.store(true, std::memory_order_release);
  });
}

void Cancellation::ThrowIfRequested() const {
  if (const Cancellation* const requested = FindRequested()) {
    throw Error(ErrorCode::kCancelled, requested->reason_);
  }
}

const Cancellation* Cancellation::FindRequested() const {
  if (is_requested_.load(std::memory_order_acquire)) return this;
  for (const Cancellation* other : heeded_) {
    if (const Cancellation* const requested = other ? other->FindRequested() : nullptr)
      return requested;
  }
  return nullptr;
}

CancellationScope::CancellationScope(const Cancellation* cancellation)
    : previous_(std::exchange(current_cancellation, cancellation)) {}

CancellationScope::~CancellationScope() { current_cancellation = previous_; }

const Cancellation* CancellationScope::Current() { return current_cancellation; }

}  // namespace stele
