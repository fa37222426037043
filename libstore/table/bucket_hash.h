#pragma once

#include <cstdint>
#include <span>

#include "libstore/catalog/table_schema.h"
#include "libstore/column/column.h"

// Doris's bucket hash: zlib's CRC-32, continued over each bucket column's bytes.
namespace stele {

// Continues hashes[i], which starts at 0, over row i of a column in either form.
void ContinueBucketHashes(const Column& column, DataType type, uint32_t* hashes);

// Each row's bucket. `values` holds the schema's bucket columns, in their order.
Array<uint32_t> AssignBuckets(const TableSchema& schema, std::span<const Column> values,
                              uint32_t buckets);

// Row numbers, grouped by bucket and ascending within each.
class RowsByBucket {
 public:
  RowsByBucket(const Array<uint32_t>& row_buckets, uint32_t buckets);

  RowSpan operator[](uint32_t bucket) const {
    return {rows_.data() + starts_[bucket], rows_.data() + starts_[bucket + 1]};
  }

 private:
  Array<uint32_t> rows_;
  Array<uint32_t> starts_;
};

}  // namespace stele
