#include "libexec/server/executable_comments.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "libexec/sql/characters.h"

namespace stele {
namespace {

constexpr std::string_view kOpening = "/*!";
constexpr std::string_view kOwnVersion = "80033";  // That of kServerVersion.

size_t EndOf(std::string_view sql, size_t from, std::string_view mark) {
  const size_t found = sql.find(mark, from);
  return found == sql.npos ? sql.size() : found + mark.size();
}

size_t EndOfQuoted(std::string_view sql, size_t at) {
  const char quote = sql[at++];
  while (at < sql.size() && sql[at] != quote) at += sql[at] == '\\' && quote != '`' ? 2 : 1;
  return at + 1;
}

}  // namespace

void OpenExecutableComments(std::string& sql) {
  if (sql.find(kOpening) == sql.npos) return;
  const auto blank = [&](size_t begin, size_t end) {
    std::ranges::replace_if(
        std::span(sql).subspan(begin, end - begin), [](char c) { return c != '\n'; }, ' ');
    return end;
  };
  const size_t last_closing = sql.rfind("*/");
  bool is_open = false;
  for (size_t at = 0; at < sql.size();) {
    const std::string_view rest = std::string_view(sql).substr(at);
    if (IsSqlQuote(rest[0])) {
      at = EndOfQuoted(sql, at);
    } else if (rest.starts_with("--") || rest.starts_with('#')) {
      at = EndOf(sql, at, "\n");
    } else if (rest.starts_with(kOpening) && last_closing != sql.npos && last_closing >= at) {
      std::string_view version = rest.substr(kOpening.size(), kOwnVersion.size() + 1);
      version = version.substr(0, version.find_first_not_of("0123456789"));
      if (version.size() < kOwnVersion.size()) version = {};
      is_open = version.size() <= kOwnVersion.size() && version <= kOwnVersion;
      at = blank(at, is_open ? at + kOpening.size() + version.size() : EndOf(sql, at, "*/"));
    } else if (rest.starts_with("/*")) {
      at = EndOf(sql, at + 2, "*/");
    } else if (is_open && rest.starts_with("*/")) {
      is_open = false;
      at = blank(at, at + 2);
    } else {
      ++at;
    }
  }
}

}  // namespace stele
