#pragma once

#include <span>
#include <vector>

#include "libstore/segment/chunk_reader.h"
#include "libstore/segment/key_filter.h"
#include "libstore/segment/segment.h"

namespace stele {

// A segment's primary keys in ascending order.
struct KeyIndex {
  std::vector<const ChunkReader*> columns;
  // Each page's first key, and then the last key of all.
  std::vector<Column> fences;
  // Each key's row; null when that is its place in the index.
  const ChunkReader* rows = nullptr;
  const KeyFilter* filter = nullptr;
};

// Segment::FindKeys.
KeyMatches SearchKeys(const KeyIndex& index, const Batch& keys, std::span<const uint64_t> hashes);

// The first index from `begin` for which `before` is false, given that it is true of all earlier
// ones and of no later one.
template <typename Before>
size_t PartitionPoint(size_t begin, size_t end, Before before) {
  while (begin < end) {
    const size_t middle = begin + (end - begin) / 2;
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

}  // namespace stele
