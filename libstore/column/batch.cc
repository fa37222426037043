#include "libstore/column/batch.h"

#include <cstring>

#include "libstore/base/threads.h"

namespace stele {

Batch Batch::Gather(RowSpan selected) const {
  Batch gathered{{}, selected.size()};
  gathered.columns.reserve(columns.size());
  for (const Column& column : columns) gathered.columns.push_back(column.Gather(selected));
  return gathered;
}

Batch Batch::Slice(size_t offset, size_t size) const {
  Batch slice{{}, size};
  slice.columns.reserve(columns.size());
  for (const Column& column : columns) slice.columns.push_back(column.Slice(offset, size));
  return slice;
}

size_t Batch::EstimateBytes() const {
  size_t bytes = 0;
  for (const Column& column : columns) bytes += column.EstimateBytes();
  return bytes;
}

Column Concatenate(std::span<const Column> parts) {
  if (parts.size() == 1) return parts[0].Flatten();
  size_t size = 0;
  bool has_nulls = false;
  for (const Column& part : parts) {
    size += part.size();
    has_nulls |= part.nulls() != nullptr;
  }
  Column whole = Column::Allocate(parts[0].physical(), size);
  const size_t width = WidthOf(whole.physical());
  uint8_t* const nulls = has_nulls ? whole.AllocateNulls() : nullptr;
  size_t offset = 0;
  for (const Column& part : parts) {
    if (part.size() == 0) continue;
    const Column flat = part.Flatten();
    std::memcpy(whole.mutable_values<std::byte>() + offset * width, flat.values<std::byte>(),
                flat.size() * width);
    if (flat.nulls() != nullptr) std::memcpy(nulls + offset, flat.nulls(), flat.size());
    if (flat.heap() != nullptr) whole.mutable_heap().Retain(flat.heap());
    offset += flat.size();
  }
  return whole;
}

Batch Concatenate(std::span<const Batch> parts) {
  constexpr size_t kRowsWorthThreads = 32'768;
  Batch whole{std::vector<Column>(parts[0].columns.size()), 0};
  for (const Batch& part : parts) whole.rows += part.rows;
  const auto concatenate_column = [&](size_t c) {
    std::vector<Column> columns;
    columns.reserve(parts.size());
    for (const Batch& part : parts) columns.push_back(part.columns[c]);
    whole.columns[c] = Concatenate(columns);
  };
  if (whole.rows >= kRowsWorthThreads) {
    ParallelFor(whole.columns.size(), concatenate_column);
  } else {
    for (size_t c = 0; c < whole.columns.size(); ++c) concatenate_column(c);
  }
  return whole;
}

}  // namespace stele
