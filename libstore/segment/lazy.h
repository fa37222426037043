#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace stele {

// A value that the first thread to need it makes. If making it throws, the next call tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(Make make) const {
    if (!ready_.load(std::memory_order_acquire)) [[unlikely]] {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  mutable std::atomic<bool> ready_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace stele
