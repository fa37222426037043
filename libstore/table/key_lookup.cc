#include "libstore/table/key_lookup.h"

#include <algorithm>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/table/key_probe.h"
#include "libstore/table/positioned_table.h"
#include "libstore/table/segment_layouts.h"

namespace stele {
namespace {

struct SegmentHits {
  const FileRecord* file;
  std::shared_ptr<const Segment> segment;
  Array<uint32_t> rows;  // Ascending.
};

Batch DistinctAscending(const Batch& keys) {
  const SortedKeys sorted(keys);
  const Array<uint8_t> repeats = sorted.MarkRepeats();
  Array<uint32_t> distinct;
  for (uint32_t i = 0; i < repeats.size(); ++i) {
    if (repeats[i] == 0) distinct.push_back(i);
  }
  return sorted.keys.Gather(distinct);
}

// Oldest segment first.
std::vector<SegmentHits> FindRows(const StoredTable& table, const Tablet& tablet,
                                  const Batch& keys) {
  std::vector<SegmentHits> hits;
  KeyProbe probe(table.schema(), DistinctAscending(keys));
  for (size_t s = tablet.segments().size(); s-- > 0 && !probe.done();) {
    ThrowIfCancelled();
    const FileRecord& file = tablet.segments()[s];
    if (file.tombstones) continue;
    auto segment = UnderSchema(table.schema(), table.files().OpenSegment(file));
    KeyMatches matches = probe.FindLive(*segment, [&] { return tablet.DeletedRows(file); });
    if (matches.rows.empty()) continue;
    std::ranges::sort(matches.rows);
    hits.push_back({&file, std::move(segment), std::move(matches.rows)});
  }
  std::ranges::reverse(hits);
  return hits;
}

}  // namespace

KeyLookup::KeyLookup(const TableSnapshot& table, const Batch& keys, std::optional<uint32_t> bucket)
    : table_(table), stored_(StoredTable::From(table)) {
  stored_.RouteKeys(keys, [&](const PartitionRecord& partition, uint32_t own, RowSpan rows) {
    if (bucket.value_or(own) != own) return;
    parts_.push_back({&stored_.TabletOf(partition, own), own, keys.Gather(rows)});
  });
}

bool KeyLookup::Read(size_t index, std::span<const size_t> columns, const Emit& emit) const {
  const auto& [tablet, bucket, keys] = parts_[index];
  for (const auto& [file, segment, rows] : FindRows(stored_, *tablet, keys)) {
    for (size_t first = 0; first < rows.size(); first += kBatchRows) {
      Batch batch{{}, std::min(kBatchRows, rows.size() - first)};
      for (const size_t column : columns) {
        batch.columns.push_back(
            ReadColumn(*tablet, *file, *segment, column, {rows.data() + first, batch.rows}));
      }
      if (!emit(std::move(batch))) return false;
    }
  }
  return true;
}

Column KeyLookup::ReadColumn(const Tablet& tablet, const FileRecord& file, const Segment& segment,
                             size_t column, RowSpan rows) const {
  const std::vector<ColumnSchema>& columns = stored_.schema().columns;
  if (column < columns.size()) return segment.Read(columns[column].id, rows);
  const int64_t first = dynamic_cast<const PositionedTable&>(table_).FirstPositionOf(tablet, file);
  Column positions = Column::Allocate(Physical::kInt64, rows.size());
  std::ranges::transform(rows, positions.mutable_values<int64_t>(),
                         [first](uint32_t row) { return first + row; });
  return positions;
}

}  // namespace stele
