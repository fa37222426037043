#include "libstore/table/removal_step.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "libstore/base/threads.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partitions.h"
#include "libstore/table/moved_rows.h"

namespace stele {

RemovalStep::RemovalStep(PendingFiles& files, std::shared_ptr<const TableSnapshot> base)
    : files_(files), table_(std::make_shared<PositionedTable>(std::move(base))) {}

void RemovalStep::Remove(const Column& positions) {
  const int64_t* const values = positions.values<int64_t>();
  Array<uint32_t> rows;
  for (size_t first = 0; first < positions.size(); first += rows.size()) {
    rows.clear();
    for (size_t i = first;
         i < positions.size() && PositionedTable::InOneSegment(values[first], values[i]); ++i) {
      rows.push_back(PositionedTable::RowAt(values[i]));
    }
    const auto [tablet, file] = table_->SegmentAt(values[first]);
    const std::lock_guard lock(mutex_);
    TabletRemoval& removal = tablets_[tablet->id()];
    removal.base = tablet;
    removal.partition = &table_->stored().PartitionOf(*tablet);
    removal.marks[file->name].Add(rows);
  }
}

uint64_t RemovalStep::rows_removed() const {
  uint64_t rows = 0;
  for (const auto& [id, removal] : tablets_) {
    for (const auto& [segment, marked] : removal.marks) rows += marked.count();
  }
  return rows;
}

void RemovalStep::Finish() {
  const StoredTable& base = table_->stored();
  ForEachTablet([&](TabletRemoval& removal) {
    removal.layer.Write(removal.marks, *removal.base, base.files(), files_);
  });
}

void RemovalStep::Rebase(const StoredTable& latest, const std::function<bool()>&) {
  if (latest.schema_version() != table_->stored().schema_version()) FailRowsChanged(latest.name());
  ForEachTablet([&](TabletRemoval& removal) { RebaseTablet(removal, latest); });
}

void RemovalStep::RebaseTablet(TabletRemoval& removal, const StoredTable& latest) {
  const Tablet& base = *removal.base;
  const Tablet& tablet =
      latest.TabletOf(PartitionIn(latest.state(), latest.id(), removal), removal.bucket());
  if (tablet.id() == base.id() && tablet.record().version == base.record().version) return;

  std::unordered_set<std::string_view> gone;
  for (const FileRecord& file : base.segments()) gone.insert(file.name);
  std::vector<FileRecord> added;
  for (const FileRecord& file : tablet.segments()) {
    if (gone.erase(file.name) == 0) added.push_back(file);
  }
  MovedRows moved(latest.schema(), latest.files());
  for (const FileRecord& file : base.segments()) {
    const auto marked = removal.marks.find(file.name);
    if (marked == removal.marks.end()) continue;
    if (gone.contains(file.name)) {
      moved.Add(file, marked->second);
      removal.marks.erase(marked);
      continue;
    }
    const uint64_t count = marked->second.count();
    marked->second.Subtract(tablet.DeletedRows(file));
    if (marked->second.count() != count) FailRowsChanged(latest.name());
  }
  for (const FileRecord& file : added) {
    if (moved.empty()) break;
    if (file.tombstones) continue;
    const Array<uint32_t> rows = moved.TakeMatches(file, tablet.DeletedRows(file));
    if (!rows.empty()) removal.marks[file.name].Add(rows);
  }
  if (!moved.empty()) FailRowsChanged(latest.name());
  removal.layer.Write(removal.marks, tablet, latest.files(), files_);
}

void RemovalStep::Publish(CatalogEdit& edit, uint64_t table_id) const {
  std::vector<FileRecord> retired;
  for (const auto& [id, removal] : tablets_) {
    PartitionRecord partition = PartitionIn(edit, table_id, removal);
    removal.layer.Publish(edit, table_id, partition.first_tablet_id + removal.bucket(), retired);
    for (const auto& [segment, marked] : removal.marks) partition.rows_live -= marked.count();
    partition.data_version = edit.version();
    UpdatePartition(edit, table_id, partition);
  }
  RetireFiles(edit, table_id, retired);
}

PartitionRecord RemovalStep::PartitionIn(const CatalogState& state, uint64_t table_id,
                                         const TabletRemoval& removal) const {
  std::optional<PartitionRecord> partition = FindCounterpart(state, table_id, *removal.partition);
  if (!partition || partition->buckets != removal.partition->buckets) {
    FailRowsChanged(table_->name());
  }
  return std::move(*partition);
}

void RemovalStep::ForEachTablet(const std::function<void(TabletRemoval&)>& task) {
  std::vector<TabletRemoval*> removals;
  for (auto& [id, removal] : tablets_) removals.push_back(&removal);
  ParallelFor(removals.size(), [&](size_t i) { task(*removals[i]); });
}

}  // namespace stele
