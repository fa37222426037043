#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libexec/formats/csv/scan.h"
#include "libexec/formats/input_rows.h"

// The meaning of one CSV field. The converter's fast paths must agree with this.
namespace stele {

// A field as written, quotes included, without the line end or the dialect's padding.
std::string_view RawField(std::string_view text, const CsvTokens& tokens, CsvDialect dialect,
                          size_t row, size_t index);

// Gives a field's content, which is in `raw` or else in `scratch`. Returns false when more than
// spaces follow the closing quote.
bool Unquote(std::string_view raw, std::string& scratch, std::string_view& content);

enum class FieldFault : uint8_t {
  kNone,
  kTextAfterQuote,
  kNull,
  kMalformed,
  kOutOfRange,
  kRoundedBySpreadsheet,
  kMayBeThousands,
};

FieldFault ParseField(std::string_view raw, const InputColumn& column, std::string_view null_text,
                      Value& value);

// Whether the field is like "12.000".
bool MayBeThousands(std::string_view raw);

// The value, what is wrong with it, and the remedy.
std::string DescribeFault(FieldFault fault, std::string_view raw, const InputColumn& column);

}  // namespace stele
