#include "libexec/formats/csv/field.h"

#include <fmt/core.h>

#include <algorithm>

#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr std::string_view kDigits = "0123456789";

// A spreadsheet saves 123456789012 as 1.23457E+11. Taking that for an integer would invent digits,
// and make different keys equal.
bool LacksDigits(std::string_view text, Int128 value) {
  const size_t exponent = text.find("E+");
  const size_t point = text.find('.');
  if (exponent == std::string_view::npos || point > exponent) return false;
  constexpr size_t kShortestRounded = 11;
  const size_t written = std::clamp(exponent - point, kShortestRounded, kPowersOfTen.size() - 1);
  return value >= kPowersOfTen[written] || value <= -kPowersOfTen[written];
}

std::string_view RemedyForDate(std::string_view text, DataType type) {
  int64_t micros = 0;
  if (ParseDateTime(text, 0, micros) == ParseStatus::kOk) {
    return "it has a time of day; remove that, or make the column a DATETIME";
  }
  const size_t digits = text.find_first_not_of(kDigits);
  if ((digits == 1 || digits == 2) && text.size() > digits + 2 &&
      std::string_view("/.-").find(text[digits]) != std::string_view::npos &&
      kDigits.find(text[digits + 1]) != std::string_view::npos) {
    return "the order of its day and month is ambiguous; write dates as YYYY-MM-DD";
  }
  double serial = 0;
  if (ParseFloating(text, DataType::Double(), serial) == ParseStatus::kOk) {
    return "a spreadsheet's serial number or a Unix time could count from anywhere; write dates as "
           "YYYY-MM-DD";
  }
  return type.id == TypeId::kDate ? "write dates as YYYY-MM-DD"
                                  : "write times as YYYY-MM-DD HH:MM:SS";
}

std::string RemedyForMalformed(std::string_view text, const InputColumn& column) {
  if (EqualsIgnoreCase(text, column.name)) {
    return "this looks like a second header; remove it, or give each file as its own operand";
  }
  for (const char* marker : {"null", "na", "n/a", "#n/a", "none", "nil", "nan", "-"}) {
    if (EqualsIgnoreCase(text, marker)) {
      return fmt::format("if it stands for NULL, pass --null {}", QuoteForMessage(text));
    }
  }
  if (column.type.is_temporal()) return std::string(RemedyForDate(text, column.type));
  if (column.type.id == TypeId::kBitmap) return "write its members like {1,2,3}";
  if (column.type.id == TypeId::kHll) return "make sketches with INSERT and hll_hash()";
  if (column.type.id == TypeId::kBoolean) return "write true, false, 1 or 0";
  if (text.find(',') != std::string_view::npos) {
    return "write numbers like -1234.5, with no decimal comma or thousands separator";
  }
  double real = 0;
  if (column.type.is_integer() && text.find('.') != std::string_view::npos &&
      ParseFloating(text, DataType::Double(), real) == ParseStatus::kOk) {
    return "it has a fraction; round it, or make the column a DECIMAL";
  }
  return "write a plain number in ASCII digits, with no unit and any minus sign in front";
}

}  // namespace

std::string_view RawField(std::string_view text, const CsvTokens& tokens, CsvDialect dialect,
                          size_t row, size_t index) {
  const size_t field = tokens.row_ends[row] + index;
  const size_t start = tokens.FieldStart(field);
  std::string_view raw = text.substr(start, tokens.field_ends[field + 1] - start);
  if (raw.ends_with('\r')) raw.remove_suffix(1);
  if (dialect.padded && index != 0 && raw.starts_with(' ')) raw.remove_prefix(1);
  return raw;
}

bool Unquote(std::string_view raw, std::string& scratch, std::string_view& content) {
  content = raw;
  if (!raw.starts_with('"')) return true;
  scratch.clear();
  for (size_t start = 1;;) {
    const size_t quote = raw.find('"', start);
    if (quote == std::string_view::npos) return false;
    const std::string_view piece = raw.substr(start, quote - start);
    const std::string_view rest = raw.substr(quote + 1);
    if (!rest.starts_with('"')) {
      content = start == 1 ? piece : scratch.append(piece);
      return TrimSpaces(rest).empty();
    }
    scratch.append(piece) += '"';
    start = quote + 2;
  }
}

FieldFault ParseField(std::string_view raw, const InputColumn& column, std::string_view null_text,
                      Value& value) {
  std::string scratch;
  std::string_view content;
  if (!Unquote(raw, scratch, content)) return FieldFault::kTextAfterQuote;
  const bool is_null =
      raw == null_text ||
      (!column.type.is_text() && (TrimSpaces(content).empty() || TrimSpaces(raw) == null_text));
  if (is_null) {
    value = Value();
    return column.nullable ? FieldFault::kNone : FieldFault::kNull;
  }
  const ParseStatus status = ParseValue(content, column.type, value);
  if (status == ParseStatus::kMalformed) return FieldFault::kMalformed;
  if (status == ParseStatus::kOutOfRange) return FieldFault::kOutOfRange;
  return column.type.is_integer() && LacksDigits(content, value.integer())
             ? FieldFault::kRoundedBySpreadsheet
             : FieldFault::kNone;
}

bool MayBeThousands(std::string_view raw) {
  const size_t first = raw.find_first_of("123456789.");
  const size_t point = raw.find('.');
  if (point == std::string_view::npos || point == first || point - first > 3) return false;
  return std::min(raw.find_first_not_of(kDigits, point + 1), raw.size()) == point + 4;
}

std::string DescribeFault(FieldFault fault, std::string_view raw, const InputColumn& column) {
  std::string scratch;
  std::string_view content;
  if (!Unquote(raw, scratch, content)) {
    return fmt::format(
        "{} goes on after its closing quote; double each quote inside a quoted field, and look for "
        "one that is never closed",
        QuoteForMessage(raw));
  }
  const std::string value = QuoteForMessage(content);
  const std::string type = ToString(column.type);
  if (fault == FieldFault::kNull) {
    return fmt::format("{} is NULL, but the column is NOT NULL; give it a value",
                       content.empty() ? "the empty field" : value);
  }
  if (fault == FieldFault::kRoundedBySpreadsheet) {
    return fmt::format(
        "{} has lost digits, as long numbers do in a spreadsheet; export the column with all of "
        "them",
        value);
  }
  if (fault == FieldFault::kMayBeThousands) {
    return fmt::format("{} is ambiguous, since its point may mark thousands; write digits alone",
                       value);
  }
  if (fault == FieldFault::kMalformed) {
    return fmt::format("{} is not a valid {}; {}", value, type,
                       RemedyForMalformed(TrimSpaces(content), column));
  }
  if (column.type.is_temporal()) {
    return fmt::format("{} is no {} that exists; correct the value", value, type);
  }
  const std::string size = column.type.is_text() ? fmt::format(" ({} bytes)", content.size()) : "";
  return fmt::format("{}{} does not fit {}; correct the value or widen the column", value, size,
                     type);
}

}  // namespace stele
