#include "cli/tabletsql/json_report.h"

#include <fmt/core.h>

#include <utility>

#include "cli/common/output.h"
#include "libexec/formats/result_formats.h"

namespace stele {
namespace {
constexpr std::string_view kOpening = R"({"results":[)";
}  // namespace

JsonReport::JsonReport()
    : rows_(MakeJsonResultWriter({}, [this](std::string_view text) { PrintRows(text); })) {}

void JsonReport::Begin(const std::vector<ResultColumn>& columns) {
  CloseUnfinishedResult();
  head_ = R"({"columns":[)";
  for (const ResultColumn& column : columns) {
    if (&column != columns.data()) head_ += ',';
    head_ += JsonObject().Add("name", column.name).Add("type", ToString(column.type)).Text();
  }
  head_ += R"(],"rows":)";
  rows_->Begin(columns);
}

void JsonReport::Write(const Batch& rows) { rows_->Write(rows); }

void JsonReport::End() {
  rows_->End();
  WriteStdout("}");
  in_result_ = false;
}

void JsonReport::Finish(const std::optional<JsonObject>& error) {
  CloseUnfinishedResult();
  WriteStdout(fmt::format("{}]{}{}}}\n", started_ ? "" : kOpening, error ? R"(,"error":)" : "",
                          error ? error->Text() : ""));
}

void JsonReport::PrintRows(std::string_view text) {
  if (!std::exchange(in_result_, true)) {
    WriteStdout(fmt::format("{}{}", std::exchange(started_, true) ? "," : kOpening, head_));
  }
  WriteStdout(text);
}

void JsonReport::CloseUnfinishedResult() {
  if (std::exchange(in_result_, false)) WriteStdout(R"(],"incomplete":true})");
}

}  // namespace stele
