#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "libstore/column/column.h"

namespace stele {

// The rows that a scan or an operator aims to pass on at once. Consumers accept any number.
inline constexpr size_t kBatchRows = 4096;

// Columns of equal size. Every row counts: a filter gathers its survivors into a new batch.
struct Batch {
  std::vector<Column> columns;
  size_t rows = 0;  // Stands alone, since COUNT(*) needs no column.

  Batch Gather(RowSpan selected) const;
  Batch Slice(size_t offset, size_t size) const;
  size_t EstimateBytes() const;
};

// The parts' rows in order, in flat columns. Text is not copied: the result keeps its owners alive.
// REQUIRES: at least one part.
Column Concatenate(std::span<const Column> parts);
Batch Concatenate(std::span<const Batch> parts);

}  // namespace stele
