#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "libstore/catalog/table_schema.h"
#include "libstore/column/column.h"

namespace stele {

// Rows of a column in groups, each in the order of its writes and none empty.
struct KeyGroups {
  RowSpan members;
  RowSpan starts;  // In `members`, with one more for the end.

  size_t size() const { return starts.size() - 1; }
  RowSpan operator[](size_t group) const {
    return members.subspan(starts[group], starts[group + 1] - starts[group]);
  }
};

// One value for each group of the flat `values`, by the column's aggregation. A SUM that does not
// fit the column throws Error(kOverflow), which names the group as `describe_key` does.
Column FoldValues(const ColumnSchema& column, const Column& values, KeyGroups groups,
                  const std::function<std::string(size_t group)>& describe_key);

}  // namespace stele
