#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_set>

#include "libexec/operators/execution.h"
#include "libstore/segment/scan_spec.h"
#include "libstore/table/stored_table.h"

namespace stele {

// On a cluster, the live rows of the tablets that one node scanned.
inline constexpr const char* kTabletRowsCounter = "TabletRows";

// Gives the profile one scan's counters, over all the buckets for which it runs.
// Threads share it freely.
class ScanReport {
 public:
  explicit ScanReport(const TableSnapshot& table);

  // Notes the partitions and tablets that pruning leaves for the spec, among these buckets unless
  // they are null.
  void AddTabletsOf(const ScanSpec& spec, const std::vector<uint32_t>* only_buckets = nullptr);
  // Returns its live rows.
  uint64_t AddTablet(const Tablet& tablet);
  // Adds one run's counters, and brings those of partitions and tablets up to date.
  void Publish(const Request& request, const ScanCounters& counters);

 private:
  void AddPartition(const PartitionRecord& partition);

  const StoredTable& table_;
  const uint64_t all_rows_;  // With those of partitions that the optimizer pruned.
  std::mutex mutex_;
  std::unordered_set<uint64_t> partitions_;
  uint64_t partition_rows_ = 0;
  uint64_t tablets_ = 0;
  uint64_t tablet_rows_ = 0;
};

}  // namespace stele
