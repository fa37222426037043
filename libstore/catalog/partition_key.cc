#include "libstore/catalog/partition_key.h"

#include <utility>

#include "libstore/base/error.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

// An integer is its mark and 16 bytes, big-endian with the sign flipped. Text is its mark and its
// bytes, with 0xFF after each zero, and then a zero and a one.
constexpr char kNullMark = '\x01';
constexpr char kIntegerMark = kNotNullMark;
constexpr char kTextMark = '\x03';
constexpr char kAfterZeroInText = '\xFF';
constexpr char kAfterZeroAtEnd = '\x01';
constexpr UInt128 kSignBit = UInt128{1} << 127;

char TakeByte(std::string_view& key) {
  if (key.empty()) {
    Fail(ErrorCode::kCorruption,
         "the catalog is damaged: a partition's bound is cut short; restore it from a copy");
  }
  const char byte = key[0];
  key.remove_prefix(1);
  return byte;
}

Value TakeInteger(std::string_view& key) {
  UInt128 bits = 0;
  for (size_t i = 0; i < sizeof bits; ++i) bits = bits << 8 | static_cast<uint8_t>(TakeByte(key));
  return Value::Integer(static_cast<Int128>(bits ^ kSignBit));
}

Value TakeText(std::string_view& key) {
  for (std::string text;;) {
    const char byte = TakeByte(key);
    if (byte == '\0' && TakeByte(key) == kAfterZeroAtEnd) return Value::Text(std::move(text));
    text += byte;
  }
}

std::string ValueSql(const Value& value, DataType type) {
  return value.is_null() ? "NULL" : QuoteText(ToText(value, type));
}

}  // namespace

void AppendKeyInteger(Int128 value, std::string& key) {
  const UInt128 bits = static_cast<UInt128>(value) ^ kSignBit;
  key += kIntegerMark;
  for (int shift = 120; shift >= 0; shift -= 8) key += static_cast<char>(bits >> shift);
}

void AppendKeyText(std::string_view value, std::string& key) {
  key += kTextMark;
  for (const char byte : value) {
    key += byte;
    if (byte == '\0') key += kAfterZeroInText;
  }
  key += '\0';
  key += kAfterZeroAtEnd;
}

void AppendKeyValue(const Value& value, std::string& key) {
  if (value.is_null()) {
    key += kNullMark;
  } else if (value.is_text()) {
    AppendKeyText(value.text(), key);
  } else {
    AppendKeyInteger(value.integer(), key);
  }
}

std::string MakePartitionKey(std::span<const Value> values) {
  std::string key;
  for (const Value& value : values) AppendKeyValue(value, key);
  return key;
}

DecodedKey DecodePartitionKey(std::string_view key) {
  DecodedKey decoded;
  while (!key.empty() && key[0] != kMaxValueMark) {
    const char mark = TakeByte(key);
    decoded.values.push_back(mark == kNullMark   ? Value()
                             : mark == kTextMark ? TakeText(key)
                                                 : TakeInteger(key));
  }
  decoded.ends_with_max = !key.empty();
  return decoded;
}

std::vector<DataType> PartitionTypes(const TableSchema& schema) {
  std::vector<DataType> types;
  for (const size_t column : schema.partitioning.columns) {
    types.push_back(schema.columns[column].type);
  }
  return types;
}

Int128 SmallestValue(DataType type) {
  if (type.id == TypeId::kDate) return kMinDays;
  if (type.id == TypeId::kDateTime) return kMinDays * kMicrosPerDay;
  return -LargestValue(type) - 1;
}

std::string MakeRangeBound(DecodedKey bound, std::span<const DataType> types) {
  std::vector<Value>& values = bound.values;
  if (bound.ends_with_max) return MakePartitionKey(values) + kMaxValueMark;
  while (!values.empty() && values.back().integer() == SmallestValue(types[values.size() - 1])) {
    values.pop_back();
  }
  return MakePartitionKey(values);
}

std::string KeySql(std::string_view key, std::span<const DataType> types) {
  const DecodedKey decoded = DecodePartitionKey(key);
  std::string sql = "(";
  for (size_t i = 0; i < types.size(); ++i) {
    if (i != 0) sql += ", ";
    if (i < decoded.values.size()) {
      sql += ValueSql(decoded.values[i], types[i]);
    } else if (decoded.ends_with_max) {
      sql += "MAXVALUE";
    } else {
      sql += ValueSql(Value::Integer(SmallestValue(types[i])), types[i]);
    }
  }
  return sql + ')';
}

std::string BoundsSql(const PartitionBounds& bounds, std::span<const DataType> types) {
  if (bounds.values.empty()) {
    return fmt::format("[{}, {})", KeySql(bounds.lower, types), KeySql(bounds.upper, types));
  }
  std::string list;
  for (const std::string& key : bounds.values) {
    if (!list.empty()) list += ", ";
    list += types.size() == 1 ? ValueSql(DecodePartitionKey(key).values[0], types[0])
                              : KeySql(key, types);
  }
  return fmt::format("IN ({})", list);
}

}  // namespace stele
