#pragma once

#include <cstdint>

#include "libstore/column/value.h"
#include "libstore/segment/distinct_sketch.h"

namespace stele {

// What is known of a column in one segment or, merged, in a table. Rows deleted later still count.
struct ColumnStatistics {
  uint64_t rows = 0;
  uint64_t nulls = 0;
  // True bounds of the values that are not NULL; NULL when there is none. For numbers and dates
  // they are values that occur. Long text is cut short, outwards.
  Value min;
  Value max;
  uint64_t text_bytes = 0;
  DistinctSketch distinct;

  void Merge(const ColumnStatistics& other);
};

}  // namespace stele
