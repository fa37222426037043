#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libstore/column/column.h"

// Values to text and back, for files, results, literals and CAST alike.
namespace stele {

enum class ParseStatus : uint8_t {
  kOk,
  kMalformed,   // Not a value of this type at all.
  kOutOfRange,  // Too large a number, too long a text, or no such day.
};

// Without the ASCII white space around it.
std::string_view TrimSpaces(std::string_view text);

// In the physical form. REQUIRES: an integer type or a DECIMAL.
Int128 LargestValue(DataType type);

// Each reads the whole text, ignoring spaces around it, and writes the type's physical form.
// Surplus fraction digits of a DECIMAL or DATETIME round half away from zero.
ParseStatus ParseBoolean(std::string_view text, int64_t& value);
// An integer type takes "12" and "12.0", but not "12.5".
ParseStatus ParseInteger(std::string_view text, DataType type, Int128& value);
ParseStatus ParseDecimal(std::string_view text, DataType type, Int128& value);
ParseStatus ParseFloating(std::string_view text, DataType type, double& value);
// A time of day other than midnight is kMalformed.
ParseStatus ParseDate(std::string_view text, int64_t& days);
// A date alone is its midnight.
ParseStatus ParseDateTime(std::string_view text, int scale, int64_t& micros);

// Any type; nothing unless the status is kOk.
std::optional<Value> ParseValue(std::string_view text, DataType type);
ParseStatus ParseValue(std::string_view text, DataType type, Value& value);

// Appends the text of a row that is not NULL. Parsing it gives the same value.
void AppendText(const Column& column, size_t row, DataType type, std::string& out);
// NULL is "NULL".
std::string ToText(const Value& value, DataType type);

}  // namespace stele
