#include "tests/sql/slt_script.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "libstore/base/error.h"
#include "libstore/column/value_text.h"
#include "libstore/compaction/compactor.h"
#include "tests/support/process.h"

namespace stele {
namespace {

constexpr size_t kMaxReportedFailures = 20;
constexpr size_t kMaxReportedLines = 30;

using Row = std::vector<std::string>;

class RowCollector final : public ResultWriter {
 public:
  void Begin(const std::vector<ResultColumn>& result_columns) override { columns = result_columns; }
  void Write(const Batch& batch) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      Row& values = rows.emplace_back();
      for (size_t i = 0; i < columns.size(); ++i) {
        const std::string text = ToText(batch.columns[i].ValueAt(row), columns[i].type);
        values.push_back(text.empty() ? "(empty)" : text);
      }
    }
  }
  void End() override {}

  std::vector<ResultColumn> columns;
  std::vector<Row> rows;
};

std::string Join(std::span<const std::string> parts, char separator) {
  std::string text;
  for (const std::string& part : parts) text += part + separator;
  if (!text.empty()) text.pop_back();
  return text;
}

std::string Md5(const std::string& text) {
  unsigned char digest[16];
  EVP_Digest(text.data(), text.size(), digest, nullptr, EVP_md5(), nullptr);
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

std::string ConvertAsSqlite(const std::string& value, char type) {
  if (value == "NULL" || type == 'T') return value;
  const long double number = std::strtold(value.c_str(), nullptr);
  return type == 'R' ? fmt::format("{:.3f}", number) : std::to_string(static_cast<int64_t>(number));
}

std::vector<std::string> RenderAsSqlite(const SltRecord& record, std::vector<Row> rows) {
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = ConvertAsSqlite(row[i], record.types[i]);
  }
  if (record.sort_rows) std::sort(rows.begin(), rows.end());
  std::vector<std::string> values;
  for (const Row& row : rows) values.insert(values.end(), row.begin(), row.end());
  if (record.expected.size() != 1 ||
      record.expected[0].find(" values hashing to ") == std::string::npos) {
    return values;
  }
  return {fmt::format("{} values hashing to {}", values.size(), Md5(Join(values, '\n') + '\n'))};
}

std::vector<std::string> Render(const SltRecord& record, const std::vector<Row>& rows) {
  std::vector<std::string> lines;
  for (const Row& row : rows) lines.push_back(Join(row, '\t'));
  if (record.sort_rows) std::sort(lines.begin(), lines.end());
  return lines;
}

std::string Excerpt(std::span<const std::string> lines) {
  return fmt::format("({} lines)\n{}", lines.size(),
                     Join(lines.first(std::min(lines.size(), kMaxReportedLines)), '\n'));
}

// What went wrong, or "".
std::string Check(Session& session, const std::string& path, SltRecord record) {
  const bool must_fail = record.kind == SltRecord::Kind::kFailingStatement;
  RowCollector result;
  try {
    session.Run({record.sql, path, record.line}, result);
  } catch (const Error& error) {
    // Later lines quote the statement, and the place quotes the file's name.
    std::string_view message = error.what();
    message = message.substr(0, message.find('\n'));
    if (message.starts_with(path)) message.remove_prefix(path.size());
    if (must_fail && error.code() != ErrorCode::kInternal &&
        message.find(record.error_text) != message.npos) {
      return "";
    }
    return must_fail
               ? fmt::format("expected an error with: {}\ngot: {}", record.error_text, error.what())
               : error.what();
  }
  if (must_fail) return "expected an error";
  if (record.kind != SltRecord::Kind::kQuery) return "";
  if (result.columns.size() != record.types.size()) {
    return fmt::format("expected {} columns, got {}", record.types.size(), result.columns.size());
  }
  const bool is_sqlite = path.ends_with(".test");
  if (record.sort_rows && !is_sqlite) std::sort(record.expected.begin(), record.expected.end());
  const std::vector<std::string> lines =
      is_sqlite ? RenderAsSqlite(record, result.rows) : Render(record, result.rows);
  if (lines == record.expected) return "";
  return fmt::format("expected {}\ngot {}", Excerpt(record.expected), Excerpt(lines));
}

}  // namespace

void RunQuietly(Session& session, const std::string& sql) {
  RowCollector ignored;
  session.Run({sql}, ignored);
}

bool RunSltFile(const std::string& path, const std::shared_ptr<Store>& store,
                const SltOptions& options) {
  const std::vector<SltRecord> records = ParseSlt(path, ReadFile(path));
  Session session(store);
  for (const std::string& sql : options.first_statements) RunQuietly(session, sql);
  size_t failures = 0;
  for (const SltRecord& record : records) {
    if (record.kind == SltRecord::Kind::kCompact) {
      CompactNow(*store, {.eagerness = Eagerness::kFull});
      continue;
    }
    std::string problem;
    size_t runs = 0;
    for (;
         problem.empty() && (options.prepare ? options.prepare(session, record, runs) : runs == 0);
         ++runs) {
      problem = Check(session, path, record);
    }
    if (!problem.empty() && ++failures <= kMaxReportedFailures) {
      fmt::print(stderr, "FAILED {}:{}{}\n{}{}\n\n", path, record.line,
                 runs > 1 ? fmt::format(" in run {}", runs) : "", record.sql, problem);
    }
  }
  session.Finish();
  fmt::print("{}: {} of {} records passed\n", path, records.size() - failures, records.size());
  return failures == 0 && !records.empty();
}

}  // namespace stele
