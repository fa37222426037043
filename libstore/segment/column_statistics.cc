#include "libstore/segment/column_statistics.h"

namespace stele {

void ColumnStatistics::Merge(const ColumnStatistics& other) {
  rows += other.rows;
  nulls += other.nulls;
  text_bytes += other.text_bytes;
  if (min.is_null() || (!other.min.is_null() && other.min < min)) min = other.min;
  if (max < other.max) max = other.max;
  distinct.Merge(other.distinct);
}

}  // namespace stele
