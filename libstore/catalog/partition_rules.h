#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "libstore/catalog/partitions.h"

// Which partitions a table may have: the edits of partitions.h, with their rules checked.
// A broken rule throws Error(kInvalid) or Error(kLimitExceeded), and may leave the edit half done.
namespace stele {

inline constexpr size_t kMaxPartitionColumns = 16;
inline constexpr size_t kMaxPartitionKeyBytes = 4096;

// The part of TableSchema::Validate for partition columns and retention.
void ValidatePartitioning(const TableSchema& schema);
// Both throw Error(kInvalid) if the table is not partitioned.
void RequirePartitioned(const TableSchema& schema);
TableSchema PartitionedSchema(const CatalogState& state, uint64_t table_id);

struct PartitionDefinition {
  std::string name;
  PartitionBounds bounds = {};
  bool less_than = false;  // The range starts where the one below it ends.
  uint32_t buckets = 0;    // 0: as the schema says.
  bool temporary = false;
  bool if_not_exists = false;
};

// In the order given.
void AddPartitions(CatalogEdit& edit, uint64_t table_id,
                   std::span<const PartitionDefinition> definitions);
void RenamePartition(CatalogEdit& edit, uint64_t table_id, const std::string& name,
                     const std::string& new_name);

struct PartitionReplacement {
  std::vector<std::string> partitions;
  std::vector<std::string> temporary_partitions;
  bool strict_range = true;  // Both lists must cover the same keys.
  // Otherwise the old names stay, if both lists are equally long.
  bool use_temporary_names = false;
};

// Drops the partitions, and makes the temporary ones normal.
void ReplacePartitions(CatalogEdit& edit, uint64_t table_id,
                       const PartitionReplacement& replacement);

// Adds a partition whose name was generated, under a longer name if that one is taken.
// REQUIRES: its bounds overlap no other's.
PartitionRecord AddGeneratedPartition(CatalogEdit& edit, uint64_t table_id, PartitionRecord like);
// Adds the partition that an automatic table gives `key`. A range gives way to its neighbours.
// REQUIRES: no partition holds `key`.
PartitionRecord AddAutomaticPartition(CatalogEdit& edit, uint64_t table_id,
                                      const TableSchema& schema, const std::string& key);

}  // namespace stele
