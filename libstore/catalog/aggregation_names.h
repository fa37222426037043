#pragma once

#include <string_view>
#include <utility>

#include "libstore/catalog/table_schema.h"

namespace stele {

// As DDL writes them.
inline constexpr std::pair<std::string_view, Aggregation> kAggregationNames[] = {
    {"SUM", Aggregation::kSum},
    {"MIN", Aggregation::kMin},
    {"MAX", Aggregation::kMax},
    {"REPLACE", Aggregation::kReplace},
    {"REPLACE_IF_NOT_NULL", Aggregation::kReplaceIfNotNull},
    {"BITMAP_UNION", Aggregation::kBitmapUnion},
    {"HLL_UNION", Aggregation::kHllUnion},
};

// Empty for kNone.
constexpr std::string_view AggregationName(Aggregation aggregation) {
  for (const auto& [name, named] : kAggregationNames) {
    if (named == aggregation) return name;
  }
  return {};
}

}  // namespace stele
