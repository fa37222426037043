#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "libstore/encoding/bytes.h"

namespace stele {

// A Bloom filter for each page of the key index, with all of a key's bits in one word. It takes 10
// bits a key and passes about 2% of absent keys. Threads share it.
class KeyFilter {
 public:
  // Takes the keys' hashes in the index's order.
  static void Write(std::span<const uint64_t> hashes, ByteWriter& out);

  // `file` must outlive the filter.
  KeyFilter(const MappedFile& file, uint64_t offset, size_t keys);

  // Lists first + i for each hashes[i] that the page may hold, and returns how many it listed.
  size_t Select(size_t page, std::span<const uint64_t> hashes, uint32_t first,
                uint32_t* passed) const;

  uint64_t bytes() const;
  void Verify() const;

 private:
  ByteSpan OpenPage(size_t page) const;

  const MappedFile& file_;
  uint64_t offset_;
  size_t keys_;
  mutable std::vector<std::atomic<bool>> verified_;
};

}  // namespace stele
