#include <unistd.h>

#include <charconv>
#include <chrono>

#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "cli/common/quantities.h"
#include "cli/common/tool.h"
#include "libexec/load/load.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr const char* kExamples =
    "  loadtool orders orders.csv\n"
    "  loadtool sales.orders part-*.csv.gz --label 2026-03-01 --json\n"
    "  psql -c 'COPY orders TO STDOUT CSV HEADER' | loadtool orders --null ''\n";

char ParseSeparator(const std::string& text) {
  unsigned code = text.size() == 1 ? static_cast<unsigned char>(text[0]) : 0;
  if (text == "\\t" || text == "tab") code = '\t';
  if (text.size() == 4 && text.starts_with("\\x") &&
      std::from_chars(&text[2], &text[4], code, 16).ptr != &text[4]) {
    code = 0;
  }
  if (code == 0 || code > 0x7F || code == '"' || code == '\n' || code == '\r') {
    Fail(ErrorCode::kUsage,
         "{} is not supported; give one ASCII character other than a quote or a line end, as in "
         "';', '\\t' or '\\x01'",
         QuoteForMessage(text));
  }
  return static_cast<char>(code);
}

// For an option that is either "fail" or one other word.
Command::Setter FailOr(std::string word, bool& chosen) {
  return [word = std::move(word), &chosen](const std::string& value) {
    if (value != "fail" && value != word) {
      Fail(ErrorCode::kUsage, "{} is not supported; give fail or {}", QuoteForMessage(value), word);
    }
    chosen = value == word;
  };
}

void DeclareOptions(Tool& tool, LoadRequest& request) {
  CsvOptions& csv = request.csv;
  const auto set_header = [&csv](bool header) {
    if (csv.header == !header) Fail(ErrorCode::kUsage, "give --header or --no-header, not both");
    csv.header = header;
  };
  tool.AddOption("--format", "NAME", request.format,
                 "csv or tsv (default: from the name and content)");
  tool.AddOption(
      "--separator", "C",
      [&csv](const std::string& value) { csv.separator = ParseSeparator(value); },
      "like ';' or '\\t' (default: comma, tab, semicolon or pipe, whichever fits)");
  tool.AddFlag(
      "--header", [=] { set_header(true); }, "the first line must name the columns");
  tool.AddFlag(
      "--no-header", [=] { set_header(false); }, "the first line is a row, whatever it holds");
  tool.AddOption(
      "--skip-lines", "N", [&csv](const std::string& value) { csv.skip_lines = ParseCount(value); },
      "drop N lines from the top of each file");
  tool.AddOption("--null", "TEXT", csv.null_text,
                 "the unquoted text that means NULL (default: \\N)");
  tool.AddOption("--encoding", "NAME", request.encoding,
                 "like windows-1252 or UTF-16 (default: UTF-8)");
  tool.AddOption("--new-columns", "WHAT", FailOr("ignore", request.ignore_new_columns),
                 "fail (default) or ignore: for columns that the table lacks");
  tool.AddOption("--missing-columns", "WHAT", FailOr("default", request.default_missing_columns),
                 "fail (default) or default: for columns that the input lacks");
  tool.AddFlag("--partial", request.partial,
               "keep the stored values of columns that the input lacks");
  tool.AddOption("--keep", "TEXT", csv.keep_text,
                 "with --partial: the unquoted text that keeps the stored value");
  tool.AddOption(
      "--new-keys", "WHAT",
      [&request](const std::string& value) {
        bool adds = true;
        FailOr("add", adds)(value);
        request.refuse_new_keys = !adds;
      },
      "with --partial: add (default) or fail, for keys that the table lacks");
  tool.AddFlag("--delete", request.deletes, "delete the rows with the input's keys");
  tool.AddOption("--merge-condition", "COLUMN", request.merge_condition,
                 "apply a row only if COLUMN is at least the stored row's");
  tool.AddFlag("--overwrite", request.overwrite, "replace all the table's rows with the input");
  tool.AddOption("--overwrite-where", "EXPR", request.overwrite_where,
                 "replace the rows that meet EXPR, as every input row must");
  tool.AddFlag("--allow-empty", request.allow_empty, "let an input of no rows overwrite");
  tool.AddOption("--label", "NAME", request.label,
                 "load this input once, however often it is retried");
  tool.AddOption(
      "--expect-rows", "N",
      [&request](const std::string& value) { request.expected_rows = ParseCount(value); },
      "store nothing and exit 3 unless the input has N rows");
  tool.AddFlag("--dry-run", request.dry_run, "check every row, and store nothing");
  tool.Refuse({"--into", "--create", "--key", "--sequence", "--columns", "--where", "--date-format",
               "--decimal-comma", "--max-filter-ratio", "--reject-file", "--follow", "--batch-rows",
               "--batch-interval", "--source"});
}

std::string Rows(uint64_t count) { return FormatCount(count) + (count == 1 ? " row" : " rows"); }

// Runs one load, and tells how it went.
class LoadCommand {
 public:
  LoadCommand(const Tool& tool, const LoadRequest& request) : tool_(tool), request_(request) {}

  ExitStatus Run(Store& store) {
    LoadResult result;
    {
      const Progress shown(tool_, [this] {
        return fmt::format("{}, {} read", Rows(progress_.rows), FormatSize(progress_.bytes));
      });
      result = Load(store, request_, progress_);
    }
    for (const std::string& warning : result.warnings) tool_.PrintWarning(warning);
    if (result.status == LoadStatus::kWrongRowCount) {
      const std::string message =
          fmt::format("the input has {}, but --expect-rows is {}; nothing was loaded",
                      Rows(result.rows_read), FormatCount(*request_.expected_rows));
      tool_.PrintError(message);
      if (tool_.json()) PrintFailure(ErrorJson({ErrorCode::kBadInput, message}));
      return ExitStatus::kCheckFailed;
    }
    if (tool_.json()) {
      const bool duplicate = result.status == LoadStatus::kDuplicate;
      WriteStdout(Report(duplicate ? "duplicate" : "ok", result, 0).Text() + "\n");
    } else {
      tool_.PrintSummary(Summary(result));
    }
    return ExitStatus::kDone;
  }

  // A failed load rejects every row that it has read.
  void PrintFailure(const JsonObject& error) const {
    LoadResult result;
    result.rows_read = progress_.rows;
    WriteStdout(Report("failed", result, result.rows_read).Add("error", error).Text() + "\n");
  }

 private:
  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  JsonObject Report(std::string_view status, const LoadResult& result, uint64_t rejected) const {
    JsonObject report;
    report.Add("status", status);
    request_.label ? report.Add("label", *request_.label) : report.AddNull("label");
    result.version ? report.Add("version", *result.version) : report.AddNull("version");
    return report.Add("rows_read", result.rows_read)
        .Add("rows_loaded", result.rows_read - rejected)
        .Add("rows_rejected", rejected)
        .Add("rows_unselected", 0)
        .Add("rows_superseded", result.rows_superseded)
        .Add("bytes", progress_.bytes.load())
        .Add("seconds", Seconds())
        .Add("dry_run", request_.dry_run);
  }

  std::string Summary(const LoadResult& result) const {
    const std::string table = request_.table.ToString();
    if (result.status == LoadStatus::kDuplicate) {
      return fmt::format("Duplicate: label {} is already in {} (version {}); nothing was loaded",
                         QuoteForMessage(*request_.label), table, *result.version);
    }
    if (request_.dry_run) {
      return fmt::format("Dry run: {} would load into {}", Rows(result.rows_read), table);
    }
    const std::string superseded =
        result.rows_superseded == 0
            ? ""
            : fmt::format(" ({} superseded)", FormatCount(result.rows_superseded));
    return fmt::format("Loaded {}{} into {} as version {}: {} in {:.2f} s", Rows(result.rows_read),
                       superseded, table, *result.version, FormatSize(progress_.bytes), Seconds());
  }

  const Tool& tool_;
  const LoadRequest& request_;
  LoadProgress progress_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace
}  // namespace stele

int main(int argc, char** argv) {
  using namespace stele;
  Tool tool("loadtool", "put CSV rows in a table, all of them or none", kExamples);
  LoadRequest request;
  std::string table;
  tool.AddOperand("TABLE", table);
  tool.AddOperand("FILE", request.inputs);
  DeclareOptions(tool, request);
  LoadCommand command(tool, request);
  tool.print_json_failure = [&](const JsonObject& error) { command.PrintFailure(error); };
  tool.Main(argc, argv, [&] {
    request.table = TableName::Parse(table);
    if (request.inputs.empty()) {
      if (isatty(STDIN_FILENO) != 0)
        Fail(ErrorCode::kUsage, "name a FILE, or '-' to type the rows");
      request.inputs = {"-"};
    }
    return command.Run(*tool.OpenStore());
  });
}
