#include "libexec/server/http/header_terms.h"

#include <string_view>
#include <utility>

namespace stele {
namespace {

using Rewording = std::pair<std::string_view, std::string_view>;

// Each replaces the rest of its message.
constexpr Rewording kAdvice[] = {
    {"this looks like a second header", "this looks like a header; send format: csv_with_names"},
    {"if it stands for NULL", R"(NULL is written \N)"},
    {"name the input's encoding", "convert the body to UTF-8"},
    {"pass --encoding", "convert the body to UTF-8"},
    {"pass --format json", "send format: json"},
    {"pass --format parquet", "send format: parquet"},
    {"check --separator",
     "check the headers column_separator (by default a tab), enclose, skip_lines and columns"},
    {"put quotes around a value that holds the sep",
     "for a value in quotes, send the header enclose"},
};

constexpr Rewording kTerms[] = {
    {"but --columns has", "but the load has"},
    {"--columns", "columns"},
    {"--where", "where"},
    {"--max-filter-ratio", "max_filter_ratio"},
    {"--merge-condition", "merge_condition"},
    {"put quotes around", "enclose"},
};

// It is quoted as the CSV that it was made into, which is not what the client sent.
void DropQuotedRow(std::string& message) {
  constexpr std::string_view kRow = "the row";
  const size_t begin = message.find("the row '");
  const size_t end = message.rfind(" has ", message.rfind(", but "));
  if (begin != message.npos && end != message.npos && begin < end) {
    message.erase(begin + kRow.size(), end - begin - kRow.size());
  }
}

}  // namespace

std::string InHeaderTerms(std::string message) {
  DropQuotedRow(message);
  const size_t quoted = message.find(": '\"");
  if (const size_t advice = message.rfind("; "); quoted < advice && advice != message.npos) {
    return message.substr(0, advice) + "; for a value in quotes, send the header enclose";
  }
  for (const auto& [old, replacement] : kAdvice) {
    if (const size_t at = message.find(old); at != message.npos) {
      message.replace(at, message.find('\n', at) - at, replacement);
    }
  }
  for (const auto& [old, replacement] : kTerms) {
    for (size_t at = 0; (at = message.find(old, at)) != message.npos; at += replacement.size()) {
      message.replace(at, old.size(), replacement);
    }
  }
  const size_t advice = message.find("pass --");
  return message.substr(0, advice == message.npos ? advice : message.find_last_of(",;", advice));
}

}  // namespace stele
