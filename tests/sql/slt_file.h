#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// SQL tests as scripts. A blank line ends a record, and # starts a comment between records.
//
//   statement ok                 statement error TEXT THAT THE MESSAGE HOLDS
//   CREATE TABLE t (k INT)       SELECT nope
//
//   query IT rowsort             One letter for each column: I integer, R real, T text.
//   SELECT k, name FROM t        With rowsort, rows compare in the byte order of their text.
//   ----
//   1<tab>(empty)                Values as tabletsql prints them, with NULL and (empty).
//
// `compact` alone fully compacts every table.
//
// A .test file is in SQLite's sqllogictest format instead: one value to a line, converted to its
// column's letter, or a hash of them all. Its conditions see the engine "mysql".
namespace stele {

struct SltRecord {
  enum class Kind { kStatement, kFailingStatement, kQuery, kCompact };
  Kind kind = Kind::kStatement;
  size_t line = 0;  // Of the SQL.
  std::string sql;
  std::string error_text;
  std::string types;
  bool sort_rows = false;
  std::vector<std::string> expected;  // Lines.
};

// Throws Error(kSyntax) at a record that it does not know.
std::vector<SltRecord> ParseSlt(const std::string& path, std::string_view text);

}  // namespace stele
