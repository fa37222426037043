#include "libexec/files/file_call.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "libexec/files/file_confinement.h"
#include "libexec/formats/csv/separator.h"
#include "libexec/sql/type_parser.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr std::string_view kFunctionPrefix = "read_";

Value ParseArgument(const std::string& text, DataType type, std::string_view what) {
  const std::optional<Value> value = ParseValue(text, type);
  if (value && value->integer() >= 0) return *value;
  Fail(ErrorCode::kInvalid, "{} is not {}", QuoteForMessage(text), what);
}

bool ParseSwitch(const std::string& text) {
  return ParseArgument(text, DataType::Boolean(), "TRUE or FALSE").int64() != 0;
}

struct FileArgument {
  std::string_view name;
  std::string_view formats;
  void (*set)(const std::string& value, FileCall& call);
};

constexpr FileArgument kFileArguments[] = {
    {"columns", "csv json parquet",
     [](const std::string& value, FileCall& call) { call.columns = ParseFileColumns(value); }},
    {"date_format", "csv json",
     [](const std::string& value, FileCall& call) { call.options.date_format = value; }},
    {"decimal_comma", "csv",
     [](const std::string& value, FileCall& call) {
       call.options.decimal_comma = ParseSwitch(value);
     }},
    {"encoding", "csv json",
     [](const std::string& value, FileCall& call) { call.encoding = value; }},
    {"header", "csv",
     [](const std::string& value, FileCall& call) { call.options.header = ParseSwitch(value); }},
    {"null", "csv",
     [](const std::string& value, FileCall& call) { call.options.null_text = value; }},
    {"separator", "csv",
     [](const std::string& value, FileCall& call) {
       call.options.separator = ParseSeparator(value);
     }},
    {"skip_lines", "csv",
     [](const std::string& value, FileCall& call) {
       const Value lines = ParseArgument(value, DataType::BigInt(), "a count");
       call.options.skip_lines = static_cast<uint64_t>(lines.int64());
     }},
};

void SetArgument(const std::string& name, const std::string& value, FileCall& call) {
  std::vector<std::string> names;
  for (const FileArgument& argument : kFileArguments) {
    if (argument.formats.find(call.format) == std::string_view::npos) continue;
    names.emplace_back(argument.name);
    if (argument.name != name) continue;
    try {
      return argument.set(value, call);
    } catch (const Error& error) {
      Fail(ErrorCode::kInvalid, "argument {}: {}", name, error.what());
    }
  }
  std::string hint = DidYouMean(name, names);
  for (size_t i = hint.empty() ? 0 : names.size(); i < names.size(); ++i) {
    hint += (i == 0 ? "; it takes " : ", ") + names[i];
  }
  Fail(ErrorCode::kInvalid, "{}{} has no argument {}{}", kFunctionPrefix, call.format,
       QuoteForMessage(name), hint);
}

std::string EscapeGlob(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (std::string_view("*?[]{}\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::vector<std::string> PathsMatching(const std::string& pattern, const std::string& directory) {
  const std::string path = std::filesystem::path(directory) / pattern;
  if (struct stat status{}; stat(path.c_str(), &status) == 0) return {path};
  const std::string whole = std::filesystem::path(EscapeGlob(directory)) / pattern;
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE.
  if (glob(whole.c_str(), GLOB_BRACE | GLOB_NOSORT, nullptr, &found) != 0) return {};
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

bool IsFileFunction(std::string_view name) {
  return name == "read_csv" || name == "read_json" || name == "read_parquet";
}

FileCall::FileCall(const SourceCall& call)
    : text(call.function + "("), format(call.function.substr(kFunctionPrefix.size())) {
  std::set<std::string> given;
  for (const auto& [name, typed] : call.arguments) {
    const std::string value = ToText(typed.value, typed.type);
    if (typed.value.is_null() || value.find('\0') != std::string::npos ||
        (name.empty() && (!typed.type.is_text() || value.empty()))) {
      Fail(ErrorCode::kInvalid, "{} cannot be {}", name.empty() ? "a path" : "argument " + name,
           QuoteForMessage(value));
    }
    if (name.empty()) {
      patterns.push_back(value);
    } else if (given.insert(name).second) {
      SetArgument(name, value, *this);
    } else {
      Fail(ErrorCode::kInvalid, "argument {} is given twice", name);
    }
    text += fmt::format("{}{}{}", text.back() == '(' ? "" : ", ", name.empty() ? "" : name + " = ",
                        QuoteText(value));
  }
  text += ")";
  if (patterns.empty()) {
    Fail(ErrorCode::kInvalid, "{0} needs a path, as in {0}('data/*.{1}')", call.function, format);
  }
}

std::vector<ColumnSchema> ParseFileColumns(const std::string& text) {
  const StatementText source{text, "columns"};
  TokenStream in(source);
  std::vector<ColumnSchema> columns;
  std::set<std::string> names;
  do {
    const ast::Identifier name = in.ExpectNameAfterDot("a column name");
    if (!names.insert(ToLower(name.text)).second || columns.size() == kMaxColumns) {
      in.FailAt(name.offset, ErrorCode::kInvalid,
                fmt::format("give at most {} columns, with distinct names", kMaxColumns));
    }
    ColumnSchema& column = columns.emplace_back();
    column.name = name.text;
    column.type = ParseColumnType(in);
  } while (in.Accept(","));
  if (in.kind() != TokenKind::kEnd) in.Unexpected("a comma, or the end of the list");
  return columns;
}

std::string FileColumnsText(const std::vector<ColumnSchema>& columns) {
  std::string text;
  for (const ColumnSchema& column : columns) {
    text += (text.empty() ? "" : ", ") + QuoteName(column.name) + " " + ToString(column.type);
  }
  return text;
}

std::string WithArgumentNames(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {" --missing-columns default to store defaults,", ""},
      {", or pass --missing-columns default to store defaults", ""},
      {"pass --missing-columns default", "correct the argument columns"},
      {"match the table's columns", "match the argument columns"},
      {"match the table's", "match the argument columns"},
      {"not in the table: ", "not in columns:   "},
      {" --date-format '", " date_format = '"},
      {" --date-format", " date_format"},
      {" --decimal-comma", " decimal_comma = TRUE"},
      {" --no-decimal-comma", " decimal_comma = FALSE"},
      {" --encoding", " encoding"},
      {" --header", " header = TRUE"},
      {" --no-header", " header = FALSE"},
      {" --null '", " null = '"},
      {" --separator", " separator"},
      {" --skip-lines ", " skip_lines = "}};
  for (const auto& [option, argument] : kNames) {
    for (size_t at = 0; (at = message.find(option, at)) != std::string::npos;) {
      message.replace(at, option.size(), argument);
    }
  }
  return message;
}

std::vector<FileIdentity> MatchFiles(const std::vector<std::string>& patterns,
                                     const std::string& directory, std::string& unmatched) {
  std::vector<FileIdentity> files;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    bool has_match = false;
    RequireConfined(std::filesystem::path(directory) / pattern);
    for (const std::string& path : PathsMatching(pattern, directory)) {
      if (IsBarredClimb(path)) continue;  // As for ".*". An error would tell that it exists.
      RequireConfined(path);
      struct stat status {};
      if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      has_match = true;
      if (!seen.insert(path).second) continue;
      files.push_back({path, static_cast<uint64_t>(status.st_size),
                       status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
                       status.st_ino});
    }
    if (!has_match) unmatched = pattern;
  }
  return files;
}

}  // namespace stele
