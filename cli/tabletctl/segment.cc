#include "libstore/segment/segment.h"

#include <cmath>

#include "cli/common/output.h"
#include "cli/common/quantities.h"
#include "cli/tabletctl/commands.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

Value Bound(const Value& bound, DataType type) {
  return bound.is_null() ? Value() : Value::Text(ToText(bound, type));
}

ResultTable ListColumns(const SegmentDescription& segment) {
  ResultTable listing({CountColumn("column_id"), TextColumn("type"), TextColumn("encodings"),
                       CountColumn("pages"), CountColumn("bytes"), CountColumn("nulls"),
                       CountColumn("distinct"), TextColumn("min"), TextColumn("max")});
  for (const SegmentDescription::ColumnChunk& chunk : segment.columns) {
    std::string encodings;
    for (const std::string& encoding : chunk.encodings) {
      if (!encodings.empty()) encodings += ", ";
      encodings += encoding;
    }
    const ColumnStatistics& statistics = chunk.statistics;
    const DataType type = chunk.column.type;
    const uint64_t distinct = std::min<uint64_t>(std::llround(statistics.distinct.Estimate()),
                                                 statistics.rows - statistics.nulls);
    listing.AddRow(
        {Value::Integer(chunk.column.id), Value::Text(ToString(type)), Value::Text(encodings),
         Value::Integer(chunk.pages), Value::Integer(chunk.bytes), Value::Integer(statistics.nulls),
         Value::Integer(distinct), Bound(statistics.min, type), Bound(statistics.max, type)});
  }
  return listing;
}

}  // namespace

void ShowSegment(const Invocation& invocation) {
  const std::string& path = invocation.operands[0];
  const std::shared_ptr<const Segment> opened = Segment::Open(LocalFileSystem()->Map(path));
  opened->Verify();
  const SegmentDescription segment = opened->Describe();
  ResultTable columns = ListColumns(segment);
  if (invocation.tool.json()) {
    JsonObject document;
    document.Add("file", path)
        .Add("format_version", segment.format_version)
        .Add("rows", segment.rows)
        .Add("bytes", segment.bytes)
        .Add("short_key_bytes", segment.short_key_bytes)
        .Add("key_index_bytes", segment.key_index_bytes)
        .Add("key_filter_bytes", segment.key_filter_bytes)
        .AddJson("columns", Invocation::ToJson(columns));
    WriteStdout(document.Text() + '\n');
    return;
  }
  WriteStdout(
      fmt::format("{}: format {}, rows {}, {}, checksums verified\n"
                  "short-key index {}, primary-key index {}, key filter {}\n",
                  path, segment.format_version, FormatCount(segment.rows),
                  FormatSize(segment.bytes), FormatSize(segment.short_key_bytes),
                  FormatSize(segment.key_index_bytes), FormatSize(segment.key_filter_bytes)));
  invocation.Print(columns);
}

}  // namespace stele
