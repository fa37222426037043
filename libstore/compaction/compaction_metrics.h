#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "libstore/compaction/compactor.h"

namespace stele {

// The lines that go before the values of the metric stele_NAME.
std::string MetricHeading(std::string_view name, std::string_view type, std::string_view help);

// What a compactor has done since it started, and what it last found waiting. Threads share it
// freely.
class CompactionMetrics {
 public:
  void NoteBacklog(std::span<const CompactionTask> tasks);
  void NoteOutcome(const CompactionTask& task);
  void NoteFailure();

  // In Prometheus's text format. The backlog is by table, or else one figure that names none.
  std::string Text(bool names_tables = true) const;

 private:
  struct Backlog {
    uint64_t tablets = 0;
    uint64_t bytes = 0;
    uint64_t max_score = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Backlog> backlog_;  // By table.
  std::map<CompactionKind, uint64_t> done_;
  uint64_t skipped_ = 0;
  uint64_t failures_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_written_ = 0;
  uint64_t rows_dropped_ = 0;
};

}  // namespace stele
