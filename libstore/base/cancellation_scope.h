#pragma once

#include <atomic>
#include <mutex>
#include <string>

namespace stele {

// Stops one piece of work in a process that runs many. Threads share it freely.
class Cancellation {
 public:
  Cancellation() = default;
  // Is also requested when either of those is. They may be null, and must outlive it.
  Cancellation(const Cancellation* first, const Cancellation* second) : heeded_{first, second} {}

  // The work fails with Error(kCancelled) and the first reason given.
  void Request(std::string reason);
  bool is_requested() const { return FindRequested() != nullptr; }
  void ThrowIfRequested() const;

 private:
  const Cancellation* FindRequested() const;

  const Cancellation* const heeded_[2] = {};
  std::once_flag once_;
  std::string reason_;
  std::atomic<bool> is_requested_{false};
};

// While it lives, ThrowIfCancelled also heeds `cancellation`, and no earlier one: on this thread,
// and in the tasks that it gives to ParallelFor. Null shields the work from earlier ones.
class CancellationScope {
 public:
  explicit CancellationScope(const Cancellation* cancellation);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  static const Cancellation* Current();

 private:
  const Cancellation* const previous_;
};

}  // namespace stele
