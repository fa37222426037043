#pragma once

#include <cstddef>
#include <cstdint>

namespace stele {

// What this thread has taken from the memory budget, less what it has given back. The difference
// across some work is what that work kept.
int64_t ThreadMemoryBalance();

// Gives the system the free buffers and the free heap, which else stay at the most that was ever
// used.
void ReleaseFreeMemory();

// Charges the budget, while it lives, for memory that is not in Buffers.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { Lower(0); }

  // Throws Error(kOutOfMemory) past the memory limit.
  void Set(size_t bytes);

 private:
  void Lower(size_t bytes) noexcept;

  size_t bytes_ = 0;
};

}  // namespace stele
