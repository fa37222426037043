#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libstore/catalog/records.h"

// The values of a row's partition columns, as bytes that sort as the values do, with NULL first.
// The catalog stores them. A key of fewer columns sorts before every key that it begins, so the
// empty key is the lowest bound.
namespace stele {

// MAXVALUE: above every key. After some columns, it is above every key that begins with those.
inline constexpr char kMaxValueMark = '\xFF';
// Above NULL, and below every other value.
inline constexpr char kNotNullMark = '\x02';

void AppendKeyInteger(Int128 value, std::string& key);
void AppendKeyText(std::string_view value, std::string& key);
// REQUIRES: NULL, an integer or text.
void AppendKeyValue(const Value& value, std::string& key);
std::string MakePartitionKey(std::span<const Value> values);

struct DecodedKey {
  std::vector<Value> values;
  bool ends_with_max = false;
};
DecodedKey DecodePartitionKey(std::string_view key);

// The types of the schema's partition columns.
std::vector<DataType> PartitionTypes(const TableSchema& schema);
// REQUIRES: an integer type, DATE or DATETIME.
Int128 SmallestValue(DataType type);

// A bound of a range. Trailing values that are their type's smallest are left out, which puts NULL
// in the partition that holds the smallest value.
std::string MakeRangeBound(DecodedKey bound, std::span<const DataType> types);

// As SQL writes them: ('2024-01-01', MAXVALUE), [('1'), ('5')) and IN ('a', NULL).
std::string KeySql(std::string_view key, std::span<const DataType> types);
std::string BoundsSql(const PartitionBounds& bounds, std::span<const DataType> types);

}  // namespace stele
