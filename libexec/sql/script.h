#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stele {

// One statement's text and where it stands, so that errors can point into the user's file.
struct StatementText {
  std::string sql;
  std::string source = "<sql>";  // A file's name, "<stdin>" or "-e".
  size_t line = 1;               // Of the first character of `sql`.
  size_t column = 1;
};

// Cuts a script into statements at the semicolons outside quotes and comments, as its text arrives
// and in time linear in it. Statements that hold only comments are left out.
class ScriptSplitter {
 public:
  explicit ScriptSplitter(std::string source);

  void Feed(std::string_view text);
  // Marks the end of the script, after which a last statement needs no semicolon.
  void Close();
  // The next whole statement among what has been fed.
  std::optional<StatementText> Next();
  // Once Next has returned nothing: whether a statement has begun and not ended. A shell then
  // shows its continuation prompt.
  bool in_statement() const;

 private:
  enum class State : uint8_t { kCode, kQuoted, kLineComment, kBlockComment };

  // Scans on from scanned_; returns true when it stands on a semicolon that ends a statement.
  bool ScanToSemicolon();
  // Moves begin_, with its line and column, up to `position`.
  void Skip(size_t position);

  std::string source_;
  std::string buffer_;
  size_t begin_ = 0;  // Of the text that is not handed out yet.
  size_t line_ = 1;   // Of begin_.
  size_t column_ = 1;
  size_t scanned_ = 0;
  State state_ = State::kCode;
  char quote_ = 0;
  bool has_code_ = false;  // Whether begin_ is the first character of a statement.
  bool at_start_ = true;   // Where a byte-order mark may stand.
  bool closed_ = false;
};

}  // namespace stele
