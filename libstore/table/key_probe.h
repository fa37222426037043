#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "libstore/catalog/table_schema.h"
#include "libstore/segment/segment.h"
#include "libstore/table/delete_bitmap.h"

namespace stele {

// 0, 1, 2 ... count - 1.
Array<uint32_t> AllRows(size_t count);

Batch KeyColumnsOf(const TableSchema& schema, const Batch& rows);

// A batch of keys in ascending order, NULL first.
struct SortedKeys {
  // REQUIRES: at least one column, and all are flat.
  explicit SortedKeys(const Batch& input);

  // For each key, 1 if it equals the one before it.
  Array<uint8_t> MarkRepeats() const;
  // Keeps only the keys at these ascending positions.
  void Keep(RowSpan positions);

  Batch keys;
  Array<uint32_t> input_rows;  // Where each key came from.
  bool is_input = false;       // Every row of the input, in its own order.
};

// Finds the live rows of some keys, in one forward pass over each of a tablet's segments.
// A key is live in one segment at most, so the keys that are found drop out of the search.
class KeyProbe {
 public:
  // REQUIRES: the schema's key columns, with rows ascending and distinct.
  KeyProbe(const TableSchema& schema, Batch keys);

  bool done() const { return missing_ == 0; }

  // The matches' `keys` are positions in the first batch. `deleted` is asked for the segment's dead
  // rows only if it holds any of the keys.
  KeyMatches FindLive(const Segment& segment, const std::function<DeleteBitmap()>& deleted);

 private:
  bool LiesOutside(const Segment& segment) const;
  void DropFound();

  uint32_t first_column_id_;
  Batch keys_;
  Array<uint64_t> hashes_;     // Made on first use.
  Array<uint32_t> positions_;  // Of keys_ in the first batch.
  Array<uint8_t> found_;
  size_t missing_;
};

}  // namespace stele
