#include "libstore/base/cancellation.h"

#include <atomic>

#include "libstore/base/error.h"

namespace stele {
namespace {
constinit std::atomic<bool> cancelled{false};
}  // namespace

void RequestCancellation() { cancelled.store(true, std::memory_order_relaxed); }
void ClearCancellation() { cancelled.store(false, std::memory_order_relaxed); }

void ThrowIfCancelled() {
  if (cancelled.load(std::memory_order_relaxed)) Fail(ErrorCode::kCancelled, "cancelled");
}

}  // namespace stele
