#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "libstore/compaction/compactor.h"

namespace stele {

// What a compactor has done since it started, and what it last found waiting. Threads share it
// freely.
class CompactionMetrics {
 public:
  void NoteBacklog(std::span<const CompactionTask> tasks);
  void NoteOutcome(const CompactionTask& task);
  void NoteFailure();

  // In Prometheus's text format.
  std::string Text() const;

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
