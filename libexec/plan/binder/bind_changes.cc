// Streams, and tables with @incr.

#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/binder/schema_names.h"
#include "libexec/plan/change_sources.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

int64_t ParseTimestamp(const std::string& text) {
  int64_t micros = 0;
  if (ParseDateTime(text, 6, micros) == ParseStatus::kOk) return micros;
  Fail(ErrorCode::kInvalid, "a timestamp is like '2026-01-31 08:00:00', not {}",
       QuoteForMessage(text));
}

IncrementRange IncrementRangeOf(const std::vector<SourceCall::Argument>& arguments) {
  IncrementRange range;
  for (const auto& [name, given] : arguments) {
    const std::string text = ToText(given.value, given.type);
    if (name == "starttimestamp") {
      range.start_micros = ParseTimestamp(text);
    } else if (name == "endtimestamp") {
      range.end_micros = ParseTimestamp(text);
    } else if (name == "incrementtype") {
      range.type = ParseStreamType(text);
    } else {
      Fail(ErrorCode::kInvalid,
           "@incr takes startTimestamp, endTimestamp and incrementType by name, and not {}",
           QuoteForMessage(name.empty() ? text : name));
    }
  }
  if (range.start_micros && range.end_micros && *range.end_micros < *range.start_micros) {
    Fail(ErrorCode::kInvalid, "endTimestamp is before startTimestamp");
  }
  return range;
}

std::shared_ptr<const RowSource> OpenStream(const std::shared_ptr<const Snapshot>& snapshot,
                                            const TableStream& stream,
                                            const ast::TableExpression& table,
                                            std::vector<std::string>& warnings) {
  if (const Caller* const caller = Caller::Current()) {
    caller->CheckStreams(stream.name.database);
    if (const auto base = TableOfStream(snapshot, stream))
      caller->CheckTables(base->name().database);
  }
  const std::string modifier = table.modifier ? table.modifier->function.text : "";
  if (table.modifier && modifier != "snapshot" && modifier != "reset") {
    Fail(ErrorCode::kInvalid, "a stream takes @snapshot() or @reset(), not {}",
         QuoteForMessage("@" + modifier));
  }
  if (table.modifier && !table.modifier->arguments.empty()) {
    Fail(ErrorCode::kInvalid, "@{}() takes no arguments", modifier);
  }
  const bool is_reset = modifier == "reset";
  if (is_reset && !table.partitions.empty()) {
    Fail(ErrorCode::kInvalid, "@reset() reads every partition; leave out PARTITION");
  }
  const auto read = std::make_shared<const StreamRead>(
      snapshot, stream, TextsOf(table.partitions),
      is_reset ? StreamRead::Start::kAfresh : StreamRead::Start::kAtOffsets);
  warnings.insert(warnings.end(), read->warnings().begin(), read->warnings().end());
  if (modifier == "snapshot") return StreamSnapshotSource(read);
  return StreamSource(read, /*with_positions=*/!is_reset);
}

}  // namespace

std::optional<Relation> QueryBinder::BindChanges(const ast::TableExpression& table,
                                                 const TableName& name, const std::string& alias) {
  std::optional<TableStream> stream;
  At(table.offset, [&] {
    if (snapshot().FindTable(name) == nullptr) stream = FindStream(snapshot(), name);
  });
  if (!stream && !table.modifier) return std::nullopt;
  if (table.version || table.temporary_partitions) {
    FailAt(table.offset, ErrorCode::kInvalid, "changes have no {}",
           table.version ? "earlier versions" : "temporary partitions");
  }
  std::vector<std::string>& warnings = builder_.hints().warnings;
  if (stream) {
    return ReadSource(
        At(table.offset, [&] { return OpenStream(snapshot_, *stream, table, warnings); }), alias);
  }
  std::shared_ptr<const TableSnapshot> stored =
      At(table.offset, [&] { return snapshot().GetTable(name); });
  const ast::Identifier& modifier = table.modifier->function;
  if (modifier.text != "incr") {
    FailAt(modifier.offset, ErrorCode::kUnsupported,
           "{} is not supported on a table, which takes @incr(...); @snapshot() and @reset() are "
           "for streams",
           QuoteForMessage("@" + modifier.text));
  }
  const std::vector<SourceCall::Argument> arguments = BindArguments(*table.modifier);
  const auto open = [&] {
    if (!table.partitions.empty()) stored = SelectPartitions(stored, TextsOf(table.partitions));
    return IncrementSource(stored, IncrementRangeOf(arguments), warnings);
  };
  return ReadSource(At(modifier.offset, open), alias);
}

}  // namespace stele
