#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "libexec/load/pending_rows.h"
#include "libstore/table/partition_router.h"
#include "libstore/table/write_targets.h"

namespace stele {

// Finds the rows that no partition of a table may take, before a TableWriter fails on them.
class PartitionCheck {
 public:
  // REQUIRES: a partitioned table.
  PartitionCheck(std::shared_ptr<const TableSnapshot> table, int64_t now_micros,
                 WriteOptions options = {});

  // `pending` has the table's columns. From any thread.
  void RejectUnplaced(PendingRows& pending);

 private:
  // Nothing, and the reason, for a key that has no partition.
  std::optional<PartitionRecord> Resolve(const std::string& key, std::string& reason);

  const std::shared_ptr<const TableSnapshot> table_;
  TableSchema schema_;  // With no bucket columns, which spares the router their hashes.
  const WriteOptions options_;
  PartitionRouter router_;

  std::mutex mutex_;
  WriteTargets targets_;
  std::unordered_map<std::string, std::string> recent_reasons_;  // By key.
};

}  // namespace stele
