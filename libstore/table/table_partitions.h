#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libstore/catalog/partition_rules.h"
#include "libstore/segment/scan_spec.h"
#include "libstore/table/store.h"

// Reading and changing a table's partitions. partition_rules.h gives the rules and their errors.
namespace stele {

// By ascending bounds.
std::vector<PartitionRecord> PartitionsOf(const TableSnapshot& table, bool temporary = false);

struct PartitionInfo {
  struct Totals : StorageTotals {
    uint64_t rowsets = 0;
    uint64_t segments = 0;
  };
  PartitionRecord record;
  std::string values;  // Its range or list as SQL; empty in an unpartitioned table.
  Totals totals;
};
// Reads the tablets' records, but opens no segment.
std::vector<PartitionInfo> DescribePartitions(const TableSnapshot& table, bool temporary);

// The table as if it had only these partitions. Its rows, statistics and layout are theirs.
std::shared_ptr<const TableSnapshot> SelectPartitions(std::shared_ptr<const TableSnapshot> table,
                                                      const std::vector<std::string>& names,
                                                      bool temporary = false);
// The same for those that may hold rows for `spec`. It is `table` itself if none is left out.
std::shared_ptr<const TableSnapshot> PrunePartitions(std::shared_ptr<const TableSnapshot> table,
                                                     const ScanSpec& spec);

struct PartitionCounts {
  uint64_t selected = 0;
  uint64_t total = 0;
};
PartitionCounts CountPartitions(const TableSnapshot& table);
// Whether they are one version of one table, with the same partitions selected.
bool HaveSamePartitions(const TableSnapshot& a, const TableSnapshot& b);

// Also adds the dynamic partitions that are due.
void AddPartitions(Transaction& transaction, const TableName& table,
                   std::vector<PartitionDefinition> definitions);
// Gives `table` empty partitions like those of `model`, which is partitioned alike.
void AddPartitionsLike(Transaction& transaction, const TableName& table,
                       const TableSnapshot& model);
void DropPartition(Transaction& transaction, const TableName& table, const std::string& name,
                   bool temporary = false, bool if_exists = false);
void RenamePartition(Transaction& transaction, const TableName& table, const std::string& name,
                     const std::string& new_name);
void ReplacePartitions(Transaction& transaction, const TableName& table,
                       PartitionReplacement replacement);

// Adds the partitions that are due and drops those that have expired, as each write to the table
// does. Returns false, having committed nothing, if there are none.
bool ApplyRetention(Store& store, const TableName& table);

}  // namespace stele
