// changelog(), and the streams' tables of information_schema.
#include <algorithm>
#include <map>
#include <utility>

#include "libexec/plan/binder/caller.h"
#include "libexec/plan/change_sources.h"
#include "libexec/session/table_functions.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

// A partition's commits that a stream has not consumed.
struct StreamBacklog {
  uint64_t commits = 0;
  int64_t last_tso = 0;
};

// By partition id.
std::map<uint64_t, StreamBacklog> BacklogsOf(const StreamRecord& stream,
                                             const Changelog& changelog) {
  std::map<uint64_t, StreamBacklog> backlogs;
  for (const CommitChangesRecord& commit : changelog.CommitsAfter(stream.offset.version)) {
    for (const TabletChanges& tablet : commit.tablets) {
      if (commit.version <= stream.OffsetOf(tablet.partition_id).version) continue;
      StreamBacklog& backlog = backlogs[tablet.partition_id];
      if (std::exchange(backlog.last_tso, commit.tso) != commit.tso) ++backlog.commits;
    }
  }
  return backlogs;
}

}  // namespace

std::shared_ptr<const RowSource> OpenChangelog(const SourceCall& call) {
  TableName name{call.database, ""};
  for (const auto& [argument, given] : call.arguments) {
    if (argument != "table" && argument != "db") {
      name.table.clear();
      break;
    }
    (argument == "db" ? name.database : name.table) = ToText(given.value, given.type);
  }
  if (name.table.empty()) {
    Fail(ErrorCode::kInvalid, "write changelog('table' = NAME), or add 'db' = DATABASE to that");
  }
  RequireReadable(name.database);
  return ChangelogSource(call.snapshot()->GetTable(name));
}

std::shared_ptr<const RowSource> OpenTableStreams(const SourceCall& call) {
  ResultTable rows({TextColumn("DB_NAME"),
                    TextColumn("STREAM_NAME"),
                    CountColumn("STREAM_ID"),
                    TextColumn("CONSUME_TYPE"),
                    TextColumn("STREAM_COMMENT"),
                    TextColumn("BASE_TABLE_DB"),
                    TextColumn("BASE_TABLE_NAME"),
                    {"ENABLED", DataType::Boolean()},
                    {"IS_STALE", DataType::Boolean()},
                    TextColumn("STALE_REASON")});
  const std::shared_ptr<const Snapshot> snapshot = call.snapshot();
  for (const TableStream& stream : ListStreams(*snapshot)) {
    if (!CallerMaySee(stream.name.database)) continue;
    const std::shared_ptr<const TableSnapshot> table = TableOfStream(snapshot, stream);
    const std::string reason = WhyStale(stream, table);
    rows.AddRow(
        {Value::Text(stream.name.database), Value::Text(stream.name.table),
         Value::Integer(stream.record.id), Value::Text(ToUpper(StreamTypeName(stream.record.type))),
         Value::Text(stream.record.comment), table ? Value::Text(table->name().database) : Value(),
         table ? Value::Text(table->name().table) : Value(),
         Value::Integer(table && HasChangelog(table->schema()) ? 1 : 0),
         Value::Integer(reason.empty() ? 0 : 1), reason.empty() ? Value() : Value::Text(reason)});
  }
  return SourceOfListing(call.function, rows);
}

std::shared_ptr<const RowSource> OpenStreamConsumption(const SourceCall& call) {
  ResultTable rows({TextColumn("DB_NAME"),
                    TextColumn("STREAM_NAME"),
                    CountColumn("STREAM_ID"),
                    TextColumn("UNIT"),
                    CountColumn("CONSUMPTION_STATUS"),
                    CountColumn("LAG"),
                    CountColumn("PENDING_COMMITS"),
                    {"LAST_CONSUMPTION_TIME", DataType::DateTime()}});
  const std::shared_ptr<const Snapshot> snapshot = call.snapshot();
  for (const TableStream& stream : ListStreams(*snapshot)) {
    if (!CallerMaySee(stream.name.database)) continue;
    const std::shared_ptr<const TableSnapshot> table = TableOfStream(snapshot, stream);
    if (table == nullptr) continue;
    const Changelog changelog(table);
    const bool is_stale = !WhyStale(stream, table).empty();
    std::map<uint64_t, StreamBacklog> backlogs = BacklogsOf(stream.record, changelog);
    for (const PartitionRecord& partition : changelog.table().partitions()) {
      const StreamOffset& offset = stream.record.OffsetOf(partition.id);
      const StreamBacklog& backlog = backlogs[partition.id];
      const auto if_known = [&](Int128 number) {
        return offset.needs_rows || is_stale ? Value() : Value::Integer(number);
      };
      const int64_t consumed = offset.consumed_micros / kMicrosPerSecond * kMicrosPerSecond;
      rows.AddRow(
          {Value::Text(stream.name.database), Value::Text(stream.name.table),
           Value::Integer(stream.record.id), Value::Text(partition.name),
           offset.needs_rows ? Value() : Value::Integer(offset.tso),
           if_known(backlog.commits == 0 ? 0 : std::max<int64_t>(1, backlog.last_tso - offset.tso)),
           if_known(backlog.commits), consumed == 0 ? Value() : Value::Integer(consumed)});
    }
  }
  return SourceOfListing(call.function, rows);
}

}  // namespace stele
