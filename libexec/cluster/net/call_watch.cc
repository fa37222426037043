#include "libexec/cluster/net/call_watch.h"

namespace stele {
namespace {

using Clock = std::chrono::steady_clock;

// A call to a healthy node moves on sooner, and may then carry the reason for the cancellation.
constexpr std::chrono::milliseconds kLongestUnwantedWait{500};
constexpr std::chrono::milliseconds kWatchPause{100};

constinit thread_local int impatience = 0;

}  // namespace

Impatience::Impatience() { ++impatience; }

Impatience::~Impatience() { --impatience; }

CallWatch::Wait::Wait(CallWatch& watch, Call& call) : watch_(watch) {
  const std::lock_guard lock(watch.mutex_);
  watch.waiters_.push_front({call, CancellationScope::Current(), impatience != 0, Clock::now()});
  own_ = watch.waiters_.begin();
}

CallWatch::Wait::~Wait() {
  const std::lock_guard lock(watch_.mutex_);
  watch_.waiters_.erase(own_);
}

CallWatch::CallWatch()
    : watching_(
          "watching calls", kWatchPause, [](const std::string&) {}, [this] { CancelUnwanted(); }) {}

void CallWatch::CancelUnwanted() {
  const std::lock_guard lock(mutex_);
  for (const Waiter& waiter : waiters_) {
    const bool is_unwanted = waiter.is_impatient || (waiter.cancellation != nullptr &&
                                                     waiter.cancellation->is_requested());
    if (is_unwanted && Clock::now() - waiter.since > kLongestUnwantedWait) waiter.call.Cancel();
  }
}

}  // namespace stele
