#include "libstore/table/stored_rows.h"

#include <algorithm>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/table/key_probe.h"
#include "libstore/table/segment_layouts.h"

namespace stele {

StoredRows::StoredRows(const TableSchema& schema, const Batch& keys,
                       std::span<const FileRecord> segments, DataFiles& files,
                       const DeadRowsOf& dead_rows_of)
    : schema_(schema), source_of_(keys.rows, kAbsent), row_of_(keys.rows, 0) {
  KeyProbe probe(schema, keys);
  for (size_t s = segments.size(); s-- > 0 && !probe.done();) {
    ThrowIfCancelled();
    std::shared_ptr<const Segment> segment = files.OpenSegment(segments[s]);
    const KeyMatches matches = probe.FindLive(*segment, [&] { return dead_rows_of(segments[s]); });
    if (matches.keys.empty()) continue;
    for (size_t i = 0; i < matches.keys.size(); ++i) {
      source_of_[matches.keys[i]] = static_cast<uint32_t>(sources_.size());
      row_of_[matches.keys[i]] = matches.rows[i];
    }
    sources_.push_back({segments[s], s, UnderSchema(schema, std::move(segment))});
  }
}

Array<uint32_t> StoredRows::KeysThatMovedIn(const StoredRows& other) const {
  Array<uint32_t> moved;
  for (uint32_t key = 0; key < row_of_.size(); ++key) {
    const Source* const here = SourceOf(key);
    const Source* const there = other.SourceOf(key);
    const bool stayed =
        here == nullptr || there == nullptr
            ? here == there
            : row_of_[key] == other.row_of_[key] && here->file.name == there->file.name;
    if (!stayed) moved.push_back(key);
  }
  return moved;
}

Column StoredRows::Read(size_t column, RowSpan keys) const {
  const ColumnSchema& wanted = schema_.columns[column];
  if (keys.empty()) return Column::Allocate(wanted.type.physical(), 0);
  const std::vector<Array<uint32_t>> groups = GroupBySource(keys);
  std::vector<Column> parts;
  Array<uint32_t> places(keys.size());
  uint32_t next = 0;
  for (size_t s = 0; s < sources_.size(); ++s) {
    if (groups[s].empty()) continue;
    parts.push_back(sources_[s].segment->Read(wanted.id, RowsAt(keys, groups[s])));
    for (const uint32_t position : groups[s]) places[position] = next++;
  }
  const Column values = Concatenate(parts);
  return std::is_sorted(places.begin(), places.end()) ? values : values.Gather(places);
}

void StoredRows::ForEachSegment(
    RowSpan keys, const std::function<void(const FileRecord&, RowSpan rows)>& visit) const {
  const std::vector<Array<uint32_t>> groups = GroupBySource(keys);
  for (size_t s = 0; s < sources_.size(); ++s) visit(sources_[s].file, RowsAt(keys, groups[s]));
}

std::vector<Array<uint32_t>> StoredRows::GroupBySource(RowSpan keys) const {
  std::vector<Array<uint32_t>> groups(sources_.size());
  for (uint32_t i = 0; i < keys.size(); ++i) {
    if (source_of_[keys[i]] != kAbsent) groups[source_of_[keys[i]]].push_back(i);
  }
  const auto row_at = [&](uint32_t position) { return row_of_[keys[position]]; };
  for (Array<uint32_t>& group : groups) {
    if (!std::ranges::is_sorted(group, {}, row_at)) std::ranges::sort(group, {}, row_at);
  }
  return groups;
}

Array<uint32_t> StoredRows::RowsAt(RowSpan keys, RowSpan positions) const {
  Array<uint32_t> rows(positions.size());
  for (size_t i = 0; i < positions.size(); ++i) rows[i] = row_of_[keys[positions[i]]];
  return rows;
}

}  // namespace stele
