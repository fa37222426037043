#include "libstore/catalog/partition_index.h"

#include <utility>

namespace stele {

using By = PartitionIndexRecord::By;

uint64_t PartitionIndex::Entry::partition_id() const {
  return DecodeRecord<PartitionIndexRecord>(record).partition_id;
}

PartitionIndex::PartitionIndex(const CatalogState& state, uint64_t table_id,
                               Partitioning::Kind kind, bool temporary)
    : state_(state),
      table_id_(table_id),
      is_list_(kind == Partitioning::Kind::kList),
      prefix_(
          PartitionIndexRecord::Key(table_id, temporary ? By::kTemporaryBound : By::kBound, "")) {}

std::optional<PartitionRecord> PartitionIndex::Holding(const std::string& key) const {
  if (!is_list_) return Overlapping({key, key + '\0'});
  const auto entry = FindRecord<PartitionIndexRecord>(state_, prefix_ + key);
  if (!entry) return std::nullopt;
  return Read(entry->partition_id);
}

std::optional<PartitionRecord> PartitionIndex::Overlapping(const PartitionBounds& bounds) const {
  if (is_list_) {
    for (const std::string& key : bounds.values) {
      if (std::optional<PartitionRecord> holder = Holding(key)) return holder;
    }
  } else if (const std::optional<Entry> entry = FirstAbove(bounds.lower)) {
    PartitionRecord next = Read(entry->partition_id());
    if (next.bounds.lower < bounds.upper) return next;
  }
  return std::nullopt;
}

std::vector<PartitionIndex::Entry> PartitionIndex::RangesNear(const std::string& lower,
                                                              const std::string& upper) const {
  std::vector<Entry> entries = Entries(lower + '\0', upper);
  for (Entry& last : Entries(upper, "\xFF\xFF", 1)) entries.push_back(std::move(last));
  return entries;
}

std::vector<PartitionIndex::Entry> PartitionIndex::Entries(const std::string& first,
                                                           const std::string& end,
                                                           size_t limit) const {
  std::vector<Entry> entries;
  if (first >= end) return entries;
  for (auto& [key, record] : state_.Scan({prefix_ + first, prefix_ + end}, limit)) {
    entries.push_back({key.substr(prefix_.size()), std::move(record)});
  }
  return entries;
}

PartitionRecord PartitionIndex::Read(uint64_t partition_id) const {
  return GetRecord<PartitionRecord>(state_, PartitionRecord::Key(table_id_, partition_id));
}

std::optional<PartitionIndex::Entry> PartitionIndex::FirstAbove(const std::string& key) const {
  std::vector<Entry> entries = Entries(key + '\0', "\xFF\xFF", 1);
  if (entries.empty()) return std::nullopt;
  return std::move(entries[0]);
}

PartitionRecord OnlyPartition(const CatalogState& state, uint64_t table_id) {
  const CatalogState::Entries entries = state.Scan(PartitionRecord::Of(table_id), 1);
  if (entries.empty()) FailMissingRecord(PartitionRecord::Of(table_id).begin);
  return DecodeRecord<PartitionRecord>(entries[0].second);
}

std::optional<PartitionRecord> FindCounterpart(const CatalogState& state, uint64_t table_id,
                                               const PartitionRecord& other) {
  if (other.bounds == PartitionBounds()) return OnlyPartition(state, table_id);
  const auto kind =
      other.bounds.values.empty() ? Partitioning::Kind::kRange : Partitioning::Kind::kList;
  std::optional<PartitionRecord> found =
      PartitionIndex(state, table_id, kind, other.temporary).Overlapping(other.bounds);
  if (!found || found->bounds != other.bounds) return std::nullopt;
  return found;
}

}  // namespace stele
