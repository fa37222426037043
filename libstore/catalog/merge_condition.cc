#include "libstore/catalog/merge_condition.h"

#include <algorithm>

#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {

std::optional<size_t> FindMergeCondition(const TableSchema& schema,
                                         std::optional<std::string> name) {
  for (const auto& [property, value] : schema.properties) {
    if (!name && EqualsIgnoreCase(property, kMergeConditionProperty)) name = value;
  }
  if (!name || name->empty()) return std::nullopt;
  const std::string quoted = QuoteForMessage(*name);
  if (schema.model != KeyModel::kUnique && schema.model != KeyModel::kPrimary) {
    Fail(ErrorCode::kInvalid, "the merge condition {} needs a UNIQUE or PRIMARY KEY table", quoted);
  }
  const std::optional<size_t> column = schema.FindColumn(*name);
  if (!column) {
    Fail(ErrorCode::kNotFound, "the merge condition {} names no column{}", quoted,
         DidYouMean(*name, schema.ColumnNames()));
  }
  if (std::ranges::find(schema.key, *column) != schema.key.end()) {
    Fail(ErrorCode::kInvalid, "the merge condition {} is a key column; name a value column",
         quoted);
  }
  if (const DataType type = schema.columns[*column].type; type.is_opaque()) {
    Fail(ErrorCode::kInvalid, "the merge condition {} is {}, which has no order", quoted,
         ToString(type));
  }
  return column;
}

}  // namespace stele
