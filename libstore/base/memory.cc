#include "libstore/base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/base/memory_accounting.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

constinit std::atomic<size_t> memory_limit{0};
constinit std::atomic<size_t> memory_in_use{0};
constinit thread_local int64_t thread_balance = 0;

size_t DefaultMemoryLimit() {
  auto allowed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    std::FILE* const file = std::fopen(path, "re");
    if (file == nullptr) continue;
    size_t cgroup_limit = 0;
    if (std::fscanf(file, "%zu", &cgroup_limit) == 1) allowed = std::min(allowed, cgroup_limit);
    std::fclose(file);
  }
  return allowed / 10 * 8;
}

void Charge(size_t bytes) {
  const size_t limit = MemoryLimit();
  if (bytes <= limit && memory_in_use.fetch_add(bytes) + bytes <= limit) return;
  if (bytes <= limit) memory_in_use -= bytes;
  Fail(ErrorCode::kOutOfMemory,
       "out of memory: {} MiB are in use and the limit is {} MiB; raise --memory-limit",
       memory_in_use / kMebibyte, limit / kMebibyte);
}

[[noreturn]] void FailRefused(size_t charged_bytes) {
  memory_in_use -= charged_bytes;
  Fail(ErrorCode::kOutOfMemory, "out of memory: the system refused {} more bytes", charged_bytes);
}

constexpr size_t RoundUp(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

#ifndef STELE_SANITIZED

constexpr size_t kPageBytes = 4096;
constexpr size_t kHugePageBytes = 2 * kMebibyte;

// Maps `bytes` at a huge-page boundary, or returns null. The first `small_page_bytes` stay on small
// pages.
std::byte* MapAligned(size_t bytes, size_t small_page_bytes) {
  void* const mapped = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t skipped = RoundUp(address, kHugePageBytes) - address;
  std::byte* const start = static_cast<std::byte*>(mapped) + skipped;
  if (skipped != 0) munmap(mapped, skipped);
  munmap(start + bytes, kHugePageBytes - skipped);
  madvise(start + small_page_bytes, bytes - small_page_bytes, MADV_HUGEPAGE);
  return start;
}

// Small blocks come in two sizes per doubling: 128, 192, 256, 384 ... 1 MiB.
constexpr size_t kSmallestBlock = 128;
constexpr size_t kLargestSmallBlock = kMebibyte;
constexpr size_t kSizeClasses = 27;

constexpr size_t ClassBytes(size_t size_class) {
  return (kSmallestBlock << (size_class / 2)) * (2 + size_class % 2) / 2;
}
static_assert(ClassBytes(kSizeClasses - 1) == kLargestSmallBlock);

size_t ClassOf(size_t bytes) {
  if (bytes <= kSmallestBlock) return 0;
  const auto doubled = 2 * static_cast<size_t>(std::bit_width((bytes - 1) / kSmallestBlock));
  return bytes <= ClassBytes(doubled - 1) ? doubled - 1 : doubled;
}

// Free blocks, linked through their first bytes.
class FreeList {
 public:
  bool empty() const { return head_ == nullptr; }
  void Push(void* block) { *static_cast<void**>(block) = std::exchange(head_, block); }
  void* Pop() { return std::exchange(head_, *static_cast<void**>(head_)); }

 private:
  void* head_ = nullptr;
};

// Free blocks are resident too. Gives up as many as keep the process within the limit.
void MakeRoomForFreshPages();

// Small blocks are cut from slabs that stay with the process. A block is charged while it is out,
// which includes its time in a thread's cache.
class SmallBlocks {
 public:
  void* Take(size_t size_class) {
    const size_t bytes = ClassBytes(size_class);
    Charge(bytes);
    std::unique_lock lock(mutex_);
    if (!free_[size_class].empty()) {
      if (bytes >= kSmallestReleased) releasable_bytes_ -= bytes;
      return free_[size_class].Pop();
    }
    lock.unlock();
    MakeRoomForFreshPages();
    lock.lock();
    if (!released_[size_class].empty()) return released_[size_class].Pop();
    const size_t padded = bytes + Buffer::kPadding;
    if (padded > slab_left_) {
      // A first touch clears a whole huge page, which a small query should not pay for.
      std::byte* const slab = MapAligned(kSlabBytes, slab_next_ == nullptr ? kHugePageBytes : 0);
      if (slab == nullptr) FailRefused(bytes);
      slab_next_ = slab;
      slab_left_ = kSlabBytes;
    }
    slab_left_ -= padded;
    return std::exchange(slab_next_, slab_next_ + padded);
  }

  void Return(size_t size_class, void* block) {
    memory_in_use -= ClassBytes(size_class);
    const std::lock_guard lock(mutex_);
    if (ClassBytes(size_class) >= kSmallestReleased) releasable_bytes_ += ClassBytes(size_class);
    free_[size_class].Push(block);
  }

  size_t releasable_bytes() const { return releasable_bytes_; }

  // Gives the system the pages of free blocks, the largest first, all but the one with the link.
  void KeepAtMost(size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t size_class = kSizeClasses - 1; releasable_bytes_ > bytes;) {
      if (free_[size_class].empty()) {
        --size_class;
        continue;
      }
      auto* const block = static_cast<std::byte*>(free_[size_class].Pop());
      const auto address = reinterpret_cast<uintptr_t>(block);
      const size_t kept = RoundUp(address + sizeof(void*), kPageBytes) - address;
      madvise(block + kept, (ClassBytes(size_class) - kept) / kPageBytes * kPageBytes,
              MADV_DONTNEED);
      released_[size_class].Push(block);
      releasable_bytes_ -= ClassBytes(size_class);
    }
  }

 private:
  static constexpr size_t kSlabBytes = 32 * kMebibyte;
  static constexpr size_t kSmallestReleased = 4 * kPageBytes;

  std::mutex mutex_;
  std::array<FreeList, kSizeClasses> free_;
  std::array<FreeList, kSizeClasses> released_;
  std::atomic<size_t> releasable_bytes_{0};
  std::byte* slab_next_ = nullptr;
  size_t slab_left_ = 0;
};

constinit SmallBlocks small_blocks;

// Serves a pipeline's batches with no lock and from memory that is still in the core's cache.
class ThreadCache {
 public:
  ThreadCache() { CountCaches(1); }
  ~ThreadCache() {
    CountCaches(-1);
    for (size_t size_class = 0; size_class < kSizeClasses; ++size_class) {
      while (!free_[size_class].empty()) small_blocks.Return(size_class, free_[size_class].Pop());
      bytes_[size_class] = kBytesPerClass;  // Later releases go straight back.
    }
  }

  void* Take(size_t size_class) {
    if (free_[size_class].empty()) return small_blocks.Take(size_class);
    bytes_[size_class] -= ClassBytes(size_class);
    return free_[size_class].Pop();
  }

  void Return(size_t size_class, void* block) {
    const size_t bytes = ClassBytes(size_class);
    if (bytes > kLargestCached ||
        bytes_[size_class] + bytes > room_per_class_.load(std::memory_order_relaxed)) {
      small_blocks.Return(size_class, block);
      return;
    }
    bytes_[size_class] += bytes;
    free_[size_class].Push(block);
  }

 private:
  static constexpr size_t kLargestCached = 128 << 10;
  static constexpr size_t kBytesPerClass = 512 << 10;

  // A server has a thread for each connection. Their caches share an eighth of the limit.
  static void CountCaches(int change) {
    const auto caches = static_cast<size_t>(caches_ += change);
    room_per_class_ = caches <= 2 * ThreadCount()
                          ? kBytesPerClass
                          : std::min(kBytesPerClass, MemoryLimit() / 8 / kSizeClasses / caches);
  }

  static inline constinit std::atomic<int> caches_{0};
  static inline constinit std::atomic<size_t> room_per_class_{kBytesPerClass};

  std::array<FreeList, kSizeClasses> free_;
  std::array<size_t, kSizeClasses> bytes_{};
};

thread_local ThreadCache thread_cache;

// Each large block is a mapping of its own. The most recently freed ones are kept for reuse.
class LargeBlocks {
 public:
  struct Block {
    void* data;
    size_t bytes;
  };

  static LargeBlocks& Instance() {
    static LargeBlocks* const blocks = new LargeBlocks();  // Outlives static Buffers.
    return *blocks;
  }

  Block Take(size_t wanted) {
    const size_t bytes = RoundUp(wanted, std::max(kHugePageBytes, std::bit_floor(wanted) / 8));
    Charge(bytes);
    std::unique_lock lock(mutex_);
    auto best = kept_.end();
    for (auto block = kept_.begin(); block != kept_.end(); ++block) {
      const bool fits = block->bytes >= bytes && block->bytes <= bytes + bytes / 2;
      if (fits && (best == kept_.end() || block->bytes <= best->bytes)) best = block;
    }
    if (best != kept_.end()) {
      const Block reused = *best;
      kept_.erase(best);
      kept_bytes_ -= reused.bytes;
      memory_in_use += reused.bytes - bytes;
      return reused;
    }
    lock.unlock();
    MakeRoomForFreshPages();
    void* const data = MapAligned(bytes + kPageBytes, 0);
    if (data == nullptr) FailRefused(bytes);
    return {data, bytes};
  }

  void Return(Block block) {
    memory_in_use -= block.bytes;
    {
      const std::lock_guard lock(mutex_);
      kept_.push_back(block);
      kept_bytes_ += block.bytes;
    }
    KeepAtMost(std::min(kMostKeptBytes, MemoryLimit() / 4));
  }

  size_t kept_bytes() const { return kept_bytes_; }

  void KeepAtMost(size_t bytes) {
    const std::lock_guard lock(mutex_);
    while (kept_bytes_ > bytes) {
      munmap(kept_.front().data, kept_.front().bytes + kPageBytes);
      kept_bytes_ -= kept_.front().bytes;
      kept_.erase(kept_.begin());
    }
  }

 private:
  static constexpr size_t kMostKeptBytes = 256 * kMebibyte;

  std::mutex mutex_;
  std::vector<Block> kept_;  // Oldest first.
  std::atomic<size_t> kept_bytes_{0};
};

void MakeRoomForFreshPages() {
  const size_t room = MemoryLimit() - std::min(MemoryLimit(), MemoryInUse());
  LargeBlocks& large = LargeBlocks::Instance();
  if (small_blocks.releasable_bytes() + large.kept_bytes() <= room) return;
  large.KeepAtMost(room - std::min(room, small_blocks.releasable_bytes()));
  small_blocks.KeepAtMost(room);
}

#endif

}  // namespace

void SetMemoryLimit(size_t bytes) { memory_limit = bytes; }

size_t MemoryLimit() {
  if (memory_limit.load(std::memory_order_relaxed) == 0) memory_limit = DefaultMemoryLimit();
  return memory_limit.load(std::memory_order_relaxed);
}

size_t MemoryInUse() { return memory_in_use.load(std::memory_order_relaxed); }

int64_t ThreadMemoryBalance() { return thread_balance; }

void ReleaseFreeMemory() {
#ifndef STELE_SANITIZED
  LargeBlocks::Instance().KeepAtMost(0);
  small_blocks.KeepAtMost(0);
  malloc_trim(0);
#endif
}

void MemoryCharge::Set(size_t bytes) {
  if (bytes <= bytes_) return Lower(bytes);
  Charge(bytes - bytes_);
  thread_balance += static_cast<int64_t>(bytes - bytes_);
  bytes_ = bytes;
}

void MemoryCharge::Lower(size_t bytes) noexcept {
  if (bytes == bytes_) return;
  memory_in_use -= bytes_ - bytes;
  thread_balance -= static_cast<int64_t>(std::exchange(bytes_, bytes) - bytes);
}

#ifdef STELE_SANITIZED

// No pooling and no slack, so that the sanitizers see every block's bounds and lifetime.
Buffer::Buffer(size_t bytes) : capacity_(bytes) {
  Charge(bytes);
  data_ = std::aligned_alloc(kPadding, RoundUp(bytes + kPadding, kPadding));
  if (data_ == nullptr) FailRefused(bytes);
  thread_balance += static_cast<int64_t>(capacity_);
}

void Buffer::Release() noexcept {
  thread_balance -= static_cast<int64_t>(capacity_);
  memory_in_use -= capacity_;
  std::free(data_);
}

#else

Buffer::Buffer(size_t bytes) {
  if (bytes <= kLargestSmallBlock) {
    const size_t size_class = ClassOf(bytes);
    data_ = thread_cache.Take(size_class);
    capacity_ = ClassBytes(size_class);
  } else {
    const LargeBlocks::Block block = LargeBlocks::Instance().Take(bytes);
    data_ = block.data;
    capacity_ = block.bytes;
  }
  thread_balance += static_cast<int64_t>(capacity_);
}

void Buffer::Release() noexcept {
  thread_balance -= static_cast<int64_t>(capacity_);
  if (capacity_ <= kLargestSmallBlock) {
    thread_cache.Return(ClassOf(capacity_), data_);
  } else {
    LargeBlocks::Instance().Return({data_, capacity_});
  }
}

#endif

}  // namespace stele
