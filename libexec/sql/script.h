#pragma once

#include <cstddef>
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
  // Whether a statement has begun and not ended; a shell then shows its continuation prompt.
  bool in_statement() const;

 private:
  std::string source_;
};

}  // namespace stele
