#include "libstore/table/check.h"

#include <charconv>
#include <cmath>

#include "cli/common/progress.h"
#include "cli/common/quantities.h"
#include "cli/tabletctl/commands.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

double ParseRatio(const std::string& text) {
  double ratio = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), ratio);
  if (problem != std::errc() || end != text.data() + text.size() || !std::isfinite(ratio) ||
      ratio < 0) {
    Fail(ErrorCode::kUsage, "{} is not a ratio; write it like 0.25 or 1.5", QuoteForMessage(text));
  }
  return ratio;
}

}  // namespace

void DeclareCheck(Command& command, Invocation& invocation) {
  LayoutLimits& limits = invocation.limits;
  command.AddOption(
      "--max-score", "N",
      [&limits](const std::string& text) { limits.max_score = ParseCount(text); },
      "the highest compaction score of a tablet");
  command.AddOption(
      "--max-skew", "R", [&limits](const std::string& text) { limits.max_skew = ParseRatio(text); },
      "the most that a tablet's rows may be, as a multiple of its partition's mean");
  command.AddOption(
      "--max-dead-ratio", "R",
      [&limits](const std::string& text) { limits.max_dead_ratio = ParseRatio(text); },
      "the largest share of a table's stored rows that may be dead, from 0 to 1");
}

void CheckTables(const Invocation& invocation) {
  std::optional<TableName> only;
  if (!invocation.operands.empty()) only = TableName::Parse(invocation.operands[0]);
  std::vector<Finding> findings;
  {
    const Progress shown(invocation.tool, [] { return std::string("reading every file"); });
    findings = CheckStore(*invocation.tool.OpenStore(), only, invocation.limits);
  }
  ResultTable listing(
      {TextColumn("table"), CountColumn("tablet_id"), TextColumn("kind"), TextColumn("message")});
  for (const Finding& finding : findings) {
    listing.AddRow({Value::Text(finding.table.ToString()),
                    finding.tablet_id ? Value::Integer(*finding.tablet_id) : Value(),
                    Value::Text(finding.kind), Value::Text(finding.message)});
  }
  if (findings.empty() && !invocation.tool.json() && invocation.format == nullptr) {
    invocation.tool.PrintSummary("Nothing is wrong.");
  } else {
    invocation.Print(listing);
  }
  if (!findings.empty()) invocation.status = ExitStatus::kCheckFailed;
}

}  // namespace stele
