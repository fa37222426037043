#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "libstore/catalog/table_schema.h"

namespace stele {

inline constexpr std::string_view kMergeConditionProperty = "merge_condition";

// The column for WriteOptions::merge_condition: the one that a write names, or else the one in the
// table's property. An empty name means none. Throws an Error if the column cannot serve.
std::optional<size_t> FindMergeCondition(const TableSchema& schema,
                                         std::optional<std::string> name = std::nullopt);

}  // namespace stele
