#include "libstore/catalog/sql_text.h"

namespace stele {

std::string QuoteName(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string QuoteText(std::string_view text) {
  constexpr std::string_view kEscaped{"\0\n\r\t\\'", 6};
  constexpr std::string_view kLetters = "0nrt\\'";
  std::string quoted = "'";
  for (const char c : text) {
    const size_t escape = kEscaped.find(c);
    if (escape != kEscaped.npos) quoted += '\\';
    quoted += escape != kEscaped.npos ? kLetters[escape] : c;
  }
  return quoted + '\'';
}

}  // namespace stele
