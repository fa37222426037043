#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "libexec/operators/spill/external_sort.h"

namespace stele {

// Merges sorted streams that arrive a part at a time.
class SortedMerge {
 public:
  SortedMerge(size_t streams, std::vector<SortKey> keys)
      : keys_(std::move(keys)), heads_(streams) {}

  bool HasRowsOf(size_t stream) const { return heads_[stream].rows != 0; }
  bool empty() const { return std::ranges::none_of(heads_, &Batch::rows); }

  // REQUIRES: it has no rows of the stream, and these are some.
  void Add(size_t stream, const std::vector<Batch>& parts) {
    heads_[stream] = parts.size() == 1 ? parts[0] : Concatenate(parts);
  }

  // The rows up to the first place at which a stream runs out.
  // REQUIRES: it has rows, and has some of each stream that has not ended.
  Batch Next() {
    Batch bound;
    for (const Batch& head : heads_) {
      if (head.rows != 0 && (bound.rows == 0 || Precedes(head, head.rows - 1, bound, 0))) {
        bound = head.Slice(head.rows - 1, 1);
      }
    }
    std::vector<Batch> parts;
    for (Batch& head : heads_) {
      const size_t count = CountUpTo(head, bound);
      if (count == 0) continue;
      parts.push_back(head.Slice(0, count));
      head = head.Slice(count, head.rows - count);
    }
    if (parts.size() == 1) return parts[0];
    const Batch all = Concatenate(parts);
    return all.Gather(SortedOrder(all, keys_));
  }

 private:
  bool Precedes(const Batch& a, size_t a_row, const Batch& b, size_t b_row) const {
    for (const auto& [position, order] : keys_) {
      const Value left = a.columns[position].ValueAt(a_row);
      const Value right = b.columns[position].ValueAt(b_row);
      if (left.is_null() != right.is_null()) return left.is_null() == order.nulls_first;
      if (const int sign = Compare(left, right); sign != 0) return (sign < 0) != order.descending;
    }
    return false;
  }

  size_t CountUpTo(const Batch& rows, const Batch& bound) const {
    size_t low = 0;
    for (size_t high = rows.rows; low < high;) {
      const size_t middle = (low + high) / 2;
      Precedes(bound, 0, rows, middle) ? high = middle : low = middle + 1;
    }
    return low;
  }

  const std::vector<SortKey> keys_;
  std::vector<Batch> heads_;
};

}  // namespace stele
