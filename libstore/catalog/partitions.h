#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"

// A table's partitions, as reads and edits of the catalog's records. Every edit keeps the indexes
// and the table's counts, version and stamp in step, and retires the files that it gives up.
// A name that is missing or taken throws Error(kNotFound) or Error(kAlreadyExists).
namespace stele {

inline constexpr uint64_t kMaxPartitions = 100'000;  // Of a table.
inline constexpr size_t kMaxNewPartitions = 4096;    // Of a statement or a load.

// By ascending bounds, with the temporary ones last.
void SortPartitions(std::vector<PartitionRecord>& partitions);
std::vector<PartitionRecord> ListPartitions(const CatalogState& state, uint64_t table_id);
// Ignores letter case, and finds a partition of either kind.
std::optional<PartitionRecord> FindPartition(const CatalogState& state, uint64_t table_id,
                                             const std::string& name);
PartitionRecord GetPartition(const CatalogState& state, uint64_t table_id, const std::string& name,
                             bool temporary = false);

// Stores an empty partition with the name, buckets, kind and bounds of `like`, and returns it.
// REQUIRES: its name is free, and its bounds overlap no other's.
PartitionRecord CreatePartition(CatalogEdit& edit, uint64_t table_id, PartitionRecord like);
// These take partitions as `edit` holds them.
void DropPartitions(CatalogEdit& edit, uint64_t table_id,
                    std::span<const PartitionRecord> partitions);
// Replaces each with an empty one that has its name, bounds and buckets, and a new id.
void EmptyPartitions(CatalogEdit& edit, uint64_t table_id,
                     std::span<const PartitionRecord> partitions);
// Changes the name, kind, rows or data version of the partition with the id of `changed`.
void UpdatePartition(CatalogEdit& edit, uint64_t table_id, const PartitionRecord& changed);

// TRUNCATE: empties the partitions named or, if none is, all of that kind.
void TruncatePartitions(CatalogEdit& edit, uint64_t table_id,
                        const std::vector<std::string>& names = {}, bool temporary = false);

}  // namespace stele
