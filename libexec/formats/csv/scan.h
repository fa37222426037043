#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "libstore/base/memory.h"

// Finds the structure of CSV text, 64 bytes at a time. A row ends at LF, CRLF or CR outside quotes.
// A quote opens a quoted field only at the field's start; elsewhere it is text.
// Every text here starts at a row's start, and Buffer::kPadding bytes after it must be readable.
namespace stele {

inline constexpr size_t kMaxCsvRowBytes = size_t{128} << 20;
inline constexpr size_t kMaxCsvFields = size_t{1} << 16;

struct CsvDialect {
  // A file of one column has no separator.
  static constexpr char kNoSeparator = '\n';

  char separator = ',';
  bool padded = false;  // One space after a separator belongs to the separator.
};

struct CsvExtent {
  size_t bytes = 0;
  size_t rows = 0;
  size_t lines = 0;             // Line ends, those within quotes included.
  bool ends_in_quotes = false;  // Of the text that was looked at, not of its whole rows.
};

// The whole rows at the front of `text`, stopping soon after `enough_rows`.
CsvExtent MeasureCsvRows(std::string_view text, CsvDialect dialect, size_t enough_rows);

// Where the fields and rows of a text end. Both arrays have one more entry in front, so that
// field f spans bytes (field_ends[f], field_ends[f + 1]) and row r has fields [row_ends[r],
// row_ends[r + 1]). A row's last field includes the CR of a CRLF.
struct CsvTokens {
  Array<uint32_t> field_ends;
  Array<uint32_t> row_ends;
  bool is_ascii = true;
  bool too_many_fields = false;  // The row after the last listed one is past kMaxCsvFields.

  size_t rows() const { return row_ends.size() - 1; }
  size_t FieldCount(size_t row) const { return row_ends[row + 1] - row_ends[row]; }
  size_t FieldStart(size_t field) const { return field_ends[field] + 1U; }
  size_t RowStart(size_t row) const { return FieldStart(row_ends[row]); }
};

// REQUIRES: `text` is whole rows.
void TokenizeCsv(std::string_view text, CsvDialect dialect, CsvTokens& tokens);

}  // namespace stele
