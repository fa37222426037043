#include "libstore/table/stored_table.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/catalog/changelog_records.h"
#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partitions.h"
#include "libstore/catalog/undo_log.h"
#include "libstore/column/column_builder.h"
#include "libstore/table/database.h"
#include "libstore/table/key_probe.h"
#include "libstore/table/partition_router.h"
#include "libstore/table/positioned_table.h"
#include "libstore/table/segment_layouts.h"
#include "libstore/table/table_statistics.h"

namespace stele {

std::vector<SegmentColumn> SegmentColumnsOf(const TableSchema& schema) {
  std::vector<SegmentColumn> columns;
  columns.reserve(schema.columns.size());
  for (const ColumnSchema& column : schema.columns) {
    SegmentColumn& stored = columns.emplace_back();
    stored.id = column.id;
    stored.type = column.type;
    stored.backfill_value = column.backfill_value;
  }
  return columns;
}

StoredTable::StoredTable(Database& database, const CatalogState& state, uint64_t id, TableName name)
    : database_(database),
      state_(state),
      id_(id),
      name_(std::move(name)),
      definition_(GetRecord<TableRecord>(state, TableRecord::Key(id))),
      contents_(GetRecord<TableStateRecord>(state, TableStateRecord::Key(id))),
      whole_(*this) {}

StoredTable::StoredTable(std::shared_ptr<const TableSnapshot> table,
                         std::vector<PartitionRecord> partitions)
    : database_(From(*table).database_),
      state_(From(*table).state_),
      id_(table->id()),
      name_(table->name()),
      definition_(From(*table).definition_),
      contents_(From(*table).contents_),
      whole_(From(*table).whole_),
      owner_(std::move(table)),
      partitions_(std::move(partitions)) {
  contents_.rows_live = 0;
  for (const PartitionRecord& partition : *partitions_) contents_.rows_live += partition.rows_live;
}

const StoredTable& StoredTable::From(const TableSnapshot& table) {
  if (const auto* const positioned = dynamic_cast<const PositionedTable*>(&table)) {
    return positioned->stored();
  }
  const auto* const stored = dynamic_cast<const StoredTable*>(&table);
  Ensure(stored != nullptr, "the table came from a store");
  return *stored;
}

DataFiles& StoredTable::files() const { return database_.data_files(); }

const std::vector<PartitionRecord>& StoredTable::partitions() const {
  const std::lock_guard lock(mutex_);
  if (!partitions_) {
    partitions_ = ListPartitions(state_, id_);
    std::erase_if(*partitions_,
                  [](const PartitionRecord& partition) { return partition.temporary; });
  }
  return *partitions_;
}

const StoredStatistics& StoredTable::stored_statistics() const {
  const std::lock_guard lock(whole_.mutex_);
  if (whole_.stored_statistics_ == nullptr) {
    whole_.stored_statistics_ = std::make_shared<StoredStatistics>(state_, id_, contents_.version);
  }
  return *whole_.stored_statistics_;
}

uint64_t StoredTable::partitions_total() const {
  return schema().partitioning.kind == Partitioning::Kind::kNone ? 1 : contents_.partitions;
}

uint64_t StoredTable::tablets_total() const {
  const bool has_one = schema().partitioning.kind == Partitioning::Kind::kNone;
  return has_one ? whole_.partitions()[0].buckets : contents_.tablets;
}

const Tablet& StoredTable::TabletOf(const PartitionRecord& partition, uint32_t bucket) const {
  const uint64_t tablet_id = partition.first_tablet_id + bucket;
  const std::lock_guard lock(whole_.mutex_);
  whole_.by_first_tablet_.try_emplace(partition.first_tablet_id, partition);
  return whole_.tablets_.try_emplace(tablet_id, files(), state_, id_, tablet_id).first->second;
}

const PartitionRecord& StoredTable::PartitionOf(const Tablet& tablet) const {
  const std::lock_guard lock(whole_.mutex_);
  return std::prev(whole_.by_first_tablet_.upper_bound(tablet.id()))->second;
}

const ColumnStatistics& StoredTable::Statistics(size_t column) const {
  std::unique_lock lock(mutex_);
  if (const auto known = statistics_.find(column); known != statistics_.end()) {
    return *known->second;
  }
  lock.unlock();
  const uint32_t column_id = schema().columns[column].id;
  auto merged = is_restricted() ? MergeStatistics(column_id)
                                : files().cache().GetVersion<ColumnStatistics>(
                                      fmt::format(":statistics {} {}", id(), column_id),
                                      std::to_string(contents_.stamp), 2 * sizeof(ColumnStatistics),
                                      [&] { return MergeStatistics(column_id); });
  lock.lock();
  return *statistics_.try_emplace(column, std::move(merged)).first->second;
}

std::shared_ptr<const ColumnStatistics> StoredTable::MergeStatistics(uint32_t column_id) const {
  auto merged = std::make_shared<ColumnStatistics>();
  for (const PartitionRecord& partition : partitions()) {
    for (uint32_t bucket = 0; bucket < partition.buckets; ++bucket) {
      for (const FileRecord& segment : TabletOf(partition, bucket).segments()) {
        if (segment.tombstones) continue;
        merged->Merge(UnderSchema(schema(), files().OpenSegment(segment))->Statistics(column_id));
      }
    }
  }
  return merged;
}

// The rows that a Get has read so far.
struct StoredTable::Found {
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

  std::vector<ColumnBuilder> columns;
  Array<uint32_t> row_of_request;
};

Batch StoredTable::Get(const Batch& keys) const {
  const TableSchema& table = schema();
  Ensure(table.is_keyed() && keys.columns.size() == table.key.size(), "a lookup gives whole keys");
  Found found{{}, Array<uint32_t>(keys.rows, Found::kAbsent)};
  for (const ColumnSchema& column : table.columns) {
    found.columns.emplace_back(column.type.physical());
  }
  Batch flat_keys = keys;
  for (Column& column : flat_keys.columns) column = column.Flatten();
  RouteKeys(flat_keys, [&](const PartitionRecord& partition, uint32_t bucket, RowSpan requests) {
    FindRows(TabletOf(partition, bucket), flat_keys, requests, found);
  });

  Array<uint32_t> order;
  for (const uint32_t row : found.row_of_request) {
    if (row != Found::kAbsent) order.push_back(row);
  }
  Batch rows{{}, order.size()};
  for (ColumnBuilder& column : found.columns) rows.columns.push_back(column.Finish().Gather(order));
  return rows;
}

void StoredTable::RouteKeys(const Batch& keys, const KeysOfTablet& visit) const {
  if (keys.rows == 0) return;
  const TableSchema& table = schema();
  PartitionRouter router(table, [this](const std::string& key) { return FindHolder(key); });
  const auto key_column = [&](size_t column) -> const Column& {
    return keys.columns[std::ranges::find(table.key, column) - table.key.begin()];
  };
  const RowsByTablet routed = router.Route(key_column, keys.rows, 0);
  for (const auto& [partition, bucket, rows] : routed.groups) visit(*partition, bucket, rows);
}

std::optional<PartitionRecord> StoredTable::FindHolder(const std::string& key) const {
  const Partitioning::Kind kind = schema().partitioning.kind;
  if (kind == Partitioning::Kind::kNone) return partitions()[0];
  const bool temporary = is_restricted() && !partitions().empty() && partitions()[0].temporary;
  std::optional<PartitionRecord> holder = PartitionIndex(state_, id_, kind, temporary).Holding(key);
  if (holder && is_restricted() &&
      std::ranges::count(partitions(), holder->id, &PartitionRecord::id) == 0) {
    holder.reset();
  }
  return holder;
}

void StoredTable::FindRows(const Tablet& tablet, const Batch& keys, RowSpan requests,
                           Found& found) const {
  const SortedKeys sorted(keys.Gather(requests));
  const Array<uint8_t> repeats = sorted.MarkRepeats();
  Array<uint32_t> distinct;
  for (uint32_t i = 0; i < repeats.size(); ++i) {
    if (repeats[i] == 0) distinct.push_back(i);
  }
  KeyProbe probe(schema(), sorted.keys.Gather(distinct));
  for (size_t s = tablet.segments().size(); s-- > 0 && !probe.done();) {
    const FileRecord& file = tablet.segments()[s];
    if (file.tombstones) continue;
    const std::shared_ptr<const Segment> segment = UnderSchema(schema(), files().OpenSegment(file));
    const KeyMatches matches = probe.FindLive(*segment, [&] { return tablet.DeletedRows(file); });
    if (matches.keys.empty()) continue;
    auto row = static_cast<uint32_t>(found.columns[0].size());
    for (const uint32_t key : matches.keys) {
      size_t i = distinct[key];
      do {
        found.row_of_request[requests[sorted.input_rows[i]]] = row;
      } while (++i < repeats.size() && repeats[i] != 0);
      ++row;
    }
    for (size_t c = 0; c < found.columns.size(); ++c) {
      found.columns[c].Append(segment->Read(schema().columns[c].id, matches.rows));
    }
  }
}

TableLayout StoredTable::Layout() const {
  TableLayout layout;
  layout.version = contents_.version;
  layout.partitions = partitions().size();
  layout.bytes_retained = database_.collector().PinnedBytes(state_, id_) +
                          HistoryBytes(state_, id_) + ChangelogBytes(state_, id_);
  for (const PartitionRecord& partition : partitions()) {
    for (uint32_t bucket = 0; bucket < partition.buckets; ++bucket) {
      TabletInfo& tablet = layout.tablets.emplace_back(TabletOf(partition, bucket).Describe());
      tablet.tablet_id = partition.first_tablet_id + bucket;
      tablet.partition = partition.name;
      tablet.bucket = bucket;
      tablet.version = std::max(tablet.version, partition.created_version);
      layout += tablet;
      layout.rowsets += tablet.rowsets.size();
      layout.segments += tablet.segments;
    }
  }
  return layout;
}

}  // namespace stele
