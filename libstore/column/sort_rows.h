#pragma once

#include <cstdint>
#include <span>

#include "libstore/base/memory.h"
#include "libstore/column/column.h"

namespace stele {

struct SortOrder {
  bool descending = false;
  bool nulls_first = true;

  bool operator==(const SortOrder&) const = default;
};

struct SortColumn {
  Column column;
  SortOrder order;
};

// The row numbers in sorted order; equal rows keep their input order. Sorts normalized keys, costs
// one pass on sorted input, and uses idle threads on large input.
// REQUIRES: at least one key.
Array<uint32_t> SortRows(std::span<const SortColumn> keys);

}  // namespace stele
