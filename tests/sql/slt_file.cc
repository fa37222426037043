#include "tests/sql/slt_file.h"

#include <sstream>
#include <utility>

#include "libstore/base/error.h"

namespace stele {
namespace {

class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  size_t number() const { return number_; }

  // Empty past the end.
  std::string Next() {
    std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    ++number_;
    return std::string(line);
  }

 private:
  std::string_view rest_;
  size_t number_ = 0;
};

void ReadBody(LineReader& lines, SltRecord& record) {
  record.line = lines.number() + 1;
  std::string line;
  while (!(line = lines.Next()).empty() && line != "----") record.sql += line + '\n';
  if (line.empty()) return;
  while (!(line = lines.Next()).empty()) record.expected.push_back(line);
}

}  // namespace

std::vector<SltRecord> ParseSlt(const std::string& path, std::string_view text) {
  std::vector<SltRecord> records;
  bool skipped = false;
  for (LineReader lines(text); !lines.done();) {
    std::istringstream words(lines.Next());
    std::string first;
    std::string second;
    std::string rest;
    std::getline(words >> first >> second >> std::ws, rest);
    if (first.empty() || first.starts_with('#') || first == "hash-threshold") continue;
    if (first == "skipif" || first == "onlyif") {
      skipped |= (second == "mysql") == (first == "skipif");
      continue;
    }
    SltRecord record;
    if (first == "query" && !second.empty()) {
      record.kind = SltRecord::Kind::kQuery;
      record.types = second;
      record.sort_rows = rest.starts_with("rowsort");
    } else if (first == "statement" && second == "error") {
      record.kind = SltRecord::Kind::kFailingStatement;
      record.error_text = rest;
    } else if (first == "compact") {
      record.kind = SltRecord::Kind::kCompact;
    } else if (first != "statement" || second != "ok") {
      Fail(ErrorCode::kSyntax, "{}:{}: unknown record '{}'", path, lines.number(), first);
    }
    ReadBody(lines, record);
    if (!std::exchange(skipped, false)) records.push_back(std::move(record));
  }
  return records;
}

}  // namespace stele
