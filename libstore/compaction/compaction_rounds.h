#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/compaction/compaction_metrics.h"
#include "libstore/compaction/compactor.h"

namespace stele {

// Any of them may be null.
struct RoundHooks {
  // Whether a tablet is this compactor's to merge.
  std::function<bool(const CompactionTask& task)> takes = {};
  // Before each commit's merges.
  std::function<void(size_t tasks_done, size_t tasks)> on_progress = {};
  std::function<void(const CompactionTask& task)> on_merged = {};
  // With it, one table's or tablet's failure does not keep the others from their turn, and
  // a tablet that fails is left alone for a while.
  std::function<void(const Error& error)> on_failure = {};
};

// The steps that a running compactor repeats. One thread drives it.
class CompactionRounds {
 public:
  // With no tables named, it serves all.
  CompactionRounds(Store& store, std::vector<TableName> tables, CompactionOptions options,
                   RoundHooks hooks);

  Compactor& compactor() { return compactor_; }
  const CompactionMetrics& metrics() const { return metrics_; }

  // Drops the partitions that have expired, and adds those that are due.
  void KeepPartitions();
  // Merges what is due now, or until `stop` is set. Returns whether it merged anything.
  bool Merge(const std::atomic<bool>& stop);
  // Expires restore points, and packs changelogs.
  void Expire(bool purge_history = false);

  // Runs `step`. An Error but a cancellation is counted, and goes to on_failure if there is one.
  // Returns whether it succeeded.
  bool Attempt(const std::function<void()>& step);

 private:
  Store& store_;
  const std::vector<TableName> tables_;
  const RoundHooks hooks_;
  Compactor compactor_;
  CompactionMetrics metrics_;
  std::map<uint64_t, std::chrono::steady_clock::time_point> resting_until_;  // By tablet.
};

}  // namespace stele
