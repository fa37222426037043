#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"

namespace stele {

// Finds a partitioned table's normal or temporary partitions by key, and decodes no others.
class PartitionIndex {
 public:
  struct Entry {
    std::string key;  // A range's upper bound, or one value of a list.
    std::string record;

    uint64_t partition_id() const;
  };

  // `state` must outlive it.
  PartitionIndex(const CatalogState& state, uint64_t table_id, Partitioning::Kind kind,
                 bool temporary = false);

  std::optional<PartitionRecord> Holding(const std::string& key) const;
  // Some partition that shares a key with `bounds`: for ranges, the lowest.
  std::optional<PartitionRecord> Overlapping(const PartitionBounds& bounds) const;
  // The ranges that hold keys from `lower` and below `upper`, and perhaps the next one above them.
  std::vector<Entry> RangesNear(const std::string& lower, const std::string& upper) const;

  // Ascending, from `first` and below `end`.
  std::vector<Entry> Entries(const std::string& first = "", const std::string& end = "\xFF\xFF",
                             size_t limit = CatalogState::kAll) const;
  PartitionRecord Read(uint64_t partition_id) const;

 private:
  std::optional<Entry> FirstAbove(const std::string& key) const;

  const CatalogState& state_;
  const uint64_t table_id_;
  const bool is_list_;
  const std::string prefix_;
};

// REQUIRES: an unpartitioned table.
PartitionRecord OnlyPartition(const CatalogState& state, uint64_t table_id);
// The partition of the same kind and bounds as `other`, which may be from another version.
std::optional<PartitionRecord> FindCounterpart(const CatalogState& state, uint64_t table_id,
                                               const PartitionRecord& other);

}  // namespace stele
