// Restore points and backups.
#include "libstore/table/history.h"

#include "cli/common/output.h"
#include "cli/common/quantities.h"
#include "cli/tabletctl/commands.h"
#include "libstore/base/names.h"
#include "libstore/column/calendar.h"
#include "libstore/table/backup.h"

namespace stele {
namespace {

void Report(const Tool& tool, const BackupResult& result, const std::string& summary) {
  if (!tool.json()) {
    tool.PrintSummary(fmt::format("{}; files copied: {} ({}).", summary,
                                  FormatCount(result.files_copied),
                                  FormatSize(result.bytes_copied)));
    return;
  }
  JsonObject json;
  json.Add("backup", result.number)
      .Add("version", result.version)
      .Add("files_copied", result.files_copied)
      .Add("bytes_copied", result.bytes_copied);
  WriteStdout(json.Text() + "\n");
}

}  // namespace

void ListHistory(const Invocation& invocation) {
  ResultTable listing({CountColumn("version"),
                       CountColumn("rows_live"),
                       CountColumn("replaced_by"),
                       {"replaced_at", DataType::DateTime()},
                       TextColumn("cause"),
                       CountColumn("bytes_retained")});
  const auto table = invocation.Read()->GetTable(TableName::Parse(invocation.operands[0]));
  for (const TableVersion& kept : ListVersions(*table)) {
    const auto if_past = [&](const Value& value) {
      return kept.replaced_by != 0 ? value : Value();
    };
    listing.AddRow(
        {Value::Integer(kept.version), Value::Integer(kept.rows_live),
         if_past(Value::Integer(kept.replaced_by)),
         if_past(Value::Integer(kept.replaced_micros - kept.replaced_micros % kMicrosPerSecond)),
         if_past(Value::Text(kept.cause)), Value::Integer(kept.bytes_kept)});
  }
  invocation.Print(listing);
}

void RevertToVersion(const Invocation& invocation) {
  const Tool& tool = invocation.tool;
  const TableName table = TableName::Parse(invocation.operands[0]);
  const uint64_t wanted = ParseCount(invocation.operands[1]);
  const uint64_t version = Revert(*tool.OpenStore(), table, wanted);
  if (tool.json()) {
    JsonObject json;
    json.Add("table", table.ToString()).Add("reverted_to", wanted).Add("version", version);
    WriteStdout(json.Text() + "\n");
  } else {
    tool.PrintSummary(fmt::format("At version {}, table {} is as it was at version {}.", version,
                                  QuoteForMessage(table.ToString()), wanted));
  }
}

void DeclareBackup(Command& command, Invocation& invocation) {
  command.AddOption(
      "--keep", "N",
      [&invocation](const std::string& text) { invocation.backups_kept = ParseCount(text, 1); },
      "then remove all but the newest N backups (default: keep all)");
}

void MakeBackup(const Invocation& invocation) {
  const BackupResult result =
      BackUp(*invocation.tool.OpenStore(), invocation.operands[0], invocation.backups_kept);
  Report(invocation.tool, result,
         fmt::format("Backup {} holds version {}", result.number, result.version));
}

void DeclareRestore(Command& command, Invocation& invocation) {
  command.AddFlag("--force", invocation.force, "drop whatever the database holds");
  command.AddOption(
      "--backup", "N",
      [&invocation](const std::string& text) { invocation.backup_number = ParseCount(text, 1); },
      "the backup with this number (default: the newest)");
}

void RestoreBackup(const Invocation& invocation) {
  const BackupResult result = Restore(*invocation.tool.OpenStore(), invocation.operands[0],
                                      invocation.force, invocation.backup_number);
  Report(invocation.tool, result,
         fmt::format("Restored backup {} as version {}", result.number, result.version));
}

}  // namespace stele
