#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libstore/column/batch.h"

namespace stele {

// A copy of some rows in one allocation, with integers narrowed and text laid end to end. That is
// often under half their size as columns, so a write buffer makes larger segments of its memory.
class PackedRows {
 public:
  // One for each selection. REQUIRES: none is empty.
  static std::vector<PackedRows> Pack(const Batch& source, std::span<const RowSpan> selections);

  // One column of all the parts, flat. Its text stays where it is, and keeps `parts` alive. A part
  // with fewer columns gives zeros. REQUIRES: some part has the column.
  static Column Unpack(const std::shared_ptr<const std::vector<PackedRows>>& parts, size_t column);

  size_t columns() const { return columns_; }
  size_t rows() const { return rows_; }
  size_t allocated_bytes() const { return bytes_.capacity() + Buffer::kPadding + sizeof *this; }

 private:
  const std::byte* StartOf(size_t column) const {
    return bytes_.as<std::byte>() + bytes_.as<size_t>()[column];
  }

  // Each column's offset, then the columns: a ColumnHead, any NULL marks, and the values.
  Buffer bytes_;
  size_t columns_ = 0;
  size_t rows_ = 0;
};

}  // namespace stele
