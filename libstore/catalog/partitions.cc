#include "libstore/catalog/partitions.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/definitions.h"

namespace stele {
namespace {

using By = PartitionIndexRecord::By;

// An unpartitioned table's one partition has no bounds, and is in no index.
bool HasBounds(const PartitionRecord& partition) { return partition.bounds != PartitionBounds(); }

std::string NameKey(uint64_t table_id, const std::string& name) {
  return PartitionIndexRecord::Key(table_id, By::kName, ToLower(name));
}

std::vector<std::string> IndexKeys(uint64_t table_id, const PartitionRecord& partition) {
  if (!HasBounds(partition)) return {};
  const By by = partition.temporary ? By::kTemporaryBound : By::kBound;
  std::vector<std::string> keys{NameKey(table_id, partition.name)};
  for (const std::string& value : partition.bounds.values) {
    keys.push_back(PartitionIndexRecord::Key(table_id, by, value));
  }
  if (partition.bounds.values.empty()) {
    keys.push_back(PartitionIndexRecord::Key(table_id, by, partition.bounds.upper));
  }
  return keys;
}

// Replaces one record with another. Either may be null.
void Exchange(CatalogEdit& edit, uint64_t table_id, const PartitionRecord* before,
              const PartitionRecord* after) {
  auto table = GetRecord<TableStateRecord>(edit, TableStateRecord::Key(table_id));
  const auto count = [&](const PartitionRecord& partition, uint64_t sign) {
    if (partition.temporary) return;
    if (!HasBounds(partition)) {
      table.rows_live = sign == 1 ? partition.rows_live : 0;
      return;
    }
    table.rows_live += sign * partition.rows_live;
    table.partitions += sign;
    table.tablets += sign * partition.buckets;
  };
  const bool reindex = before == nullptr || after == nullptr || before->name != after->name ||
                       before->temporary != after->temporary;
  if (before != nullptr) {
    count(*before, ~uint64_t{0});
    edit.Delete(PartitionRecord::Key(table_id, before->id));
    if (reindex) {
      for (const std::string& key : IndexKeys(table_id, *before)) edit.Delete(key);
    }
  }
  if (after != nullptr) {
    count(*after, 1);
    edit.Put(PartitionRecord::Key(table_id, after->id), EncodeRecord(*after));
    if (reindex) {
      const std::string entry = EncodeRecord(PartitionIndexRecord{after->id});
      for (const std::string& key : IndexKeys(table_id, *after)) edit.Put(key, entry);
    }
  }
  table.version = edit.version();
  table.stamp = RandomId();
  edit.Put(TableStateRecord::Key(table_id), EncodeRecord(table));
}

}  // namespace

void SortPartitions(std::vector<PartitionRecord>& partitions) {
  std::ranges::sort(partitions, {}, [](const PartitionRecord& partition) {
    return std::tie(partition.temporary, partition.bounds.upper, partition.bounds.values);
  });
}

std::vector<PartitionRecord> ListPartitions(const CatalogState& state, uint64_t table_id) {
  auto partitions = ScanRecords<PartitionRecord>(state, PartitionRecord::Of(table_id));
  SortPartitions(partitions);
  return partitions;
}

std::optional<PartitionRecord> FindPartition(const CatalogState& state, uint64_t table_id,
                                             const std::string& name) {
  if (const auto entry = FindRecord<PartitionIndexRecord>(state, NameKey(table_id, name))) {
    return GetRecord<PartitionRecord>(state, PartitionRecord::Key(table_id, entry->partition_id));
  }
  for (const auto& entry : state.Scan(PartitionRecord::Of(table_id), 1)) {
    auto only = DecodeRecord<PartitionRecord>(entry.second);
    if (EqualsIgnoreCase(only.name, name)) return only;
  }
  return std::nullopt;
}

PartitionRecord GetPartition(const CatalogState& state, uint64_t table_id, const std::string& name,
                             bool temporary) {
  std::optional<PartitionRecord> partition = FindPartition(state, table_id, name);
  if (partition && partition->temporary == temporary) return std::move(*partition);
  if (partition) {
    Fail(ErrorCode::kNotFound, "partition {} is {}temporary; name it {} TEMPORARY",
         QuoteForMessage(name), temporary ? "not " : "", temporary ? "without" : "with");
  }
  std::vector<std::string> names;
  for (PartitionRecord& other : ListPartitions(state, table_id)) {
    if (other.temporary == temporary) names.push_back(std::move(other.name));
  }
  Fail(ErrorCode::kNotFound, "{}partition {} does not exist{}", temporary ? "temporary " : "",
       QuoteForMessage(name), DidYouMean(name, names));
}

PartitionRecord CreatePartition(CatalogEdit& edit, uint64_t table_id, PartitionRecord like) {
  auto counters = GetRecord<CountersRecord>(edit, CountersRecord::Key());
  like.id = counters.next_id;
  like.first_tablet_id = like.id + 1;
  like.created_version = like.data_version = edit.version();
  like.rows_live = 0;
  counters.next_id = like.first_tablet_id + like.buckets;
  edit.Put(CountersRecord::Key(), EncodeRecord(counters));
  Exchange(edit, table_id, nullptr, &like);
  return like;
}

void DropPartitions(CatalogEdit& edit, uint64_t table_id,
                    std::span<const PartitionRecord> partitions) {
  std::vector<FileRecord> retired;
  for (const PartitionRecord& partition : partitions) {
    if (!edit.Get(PartitionRecord::Key(table_id, partition.id))) continue;  // Listed twice.
    const uint64_t first = partition.first_tablet_id;
    const uint64_t end = first + partition.buckets;
    const KeyRange rowsets{RowsetRecord::Key(table_id, first, 0),
                           RowsetRecord::Key(table_id, end, 0)};
    const KeyRange tablets{TabletRecord::Key(table_id, first), TabletRecord::Key(table_id, end)};
    for (FileRecord& file : LiveFiles(edit, rowsets, tablets)) retired.push_back(std::move(file));
    DeleteRange(edit, rowsets);
    DeleteRange(edit, tablets);
    Exchange(edit, table_id, &partition, nullptr);
  }
  RetireFiles(edit, table_id, retired);
}

void EmptyPartitions(CatalogEdit& edit, uint64_t table_id,
                     std::span<const PartitionRecord> partitions) {
  DropPartitions(edit, table_id, partitions);
  std::set<uint64_t> replaced;
  for (const PartitionRecord& partition : partitions) {
    if (replaced.insert(partition.id).second) CreatePartition(edit, table_id, partition);
  }
}

void UpdatePartition(CatalogEdit& edit, uint64_t table_id, const PartitionRecord& changed) {
  const auto before = GetRecord<PartitionRecord>(edit, PartitionRecord::Key(table_id, changed.id));
  Exchange(edit, table_id, &before, &changed);
}

void TruncatePartitions(CatalogEdit& edit, uint64_t table_id, const std::vector<std::string>& names,
                        bool temporary) {
  std::vector<PartitionRecord> partitions;
  if (names.empty()) partitions = ListPartitions(edit, table_id);
  std::erase_if(partitions, [&](const PartitionRecord& p) { return p.temporary != temporary; });
  for (const std::string& name : names) {
    partitions.push_back(GetPartition(edit, table_id, name, temporary));
  }
  EmptyPartitions(edit, table_id, partitions);
}

}  // namespace stele
