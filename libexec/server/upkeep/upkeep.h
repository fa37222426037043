#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "libexec/server/server.h"
#include "libstore/base/cancellation_scope.h"
#include "libstore/compaction/compaction_rounds.h"

namespace stele {

// Does what compactd and mvrefresh --watch do, from construction to destruction. A failure goes to
// stderr, and the work is tried again.
class Upkeep {
 public:
  // Both must outlive it. REQUIRES: the database exists.
  Upkeep(const std::shared_ptr<Store>& store, const ClusterHooks& cluster);
  // Cancels the work under way.
  ~Upkeep();

  // In Prometheus's text format. It names no table.
  std::string MetricsText() const;

 private:
  using Duration = std::chrono::steady_clock::duration;
  class Schedules;

  // Runs `step`, and waits for as long as that says, until the end.
  void Repeat(std::string_view job, const std::function<Duration()>& step);
  Duration RunRound();
  void NoteStepFailure(const Error& error);
  void FollowLeadership(std::unique_ptr<Schedules>& schedules);
  std::shared_ptr<const void> Leadership() const;

  const std::shared_ptr<Store>& store_;
  const ClusterHooks& cluster_;
  std::atomic<uint64_t> refreshes_{0};
  std::atomic<uint64_t> failed_refreshes_{0};

  // Only compacting_ uses these, but for the metrics.
  CompactionRounds rounds_;
  Hold announced_;
  std::chrono::steady_clock::time_point quiet_until_;
  uint64_t seen_version_ = 0;
  std::chrono::steady_clock::time_point looked_;
  std::chrono::steady_clock::time_point tidied_;
  std::chrono::steady_clock::time_point released_ = std::chrono::steady_clock::now();

  Cancellation cancellation_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  std::atomic<bool> is_stopping_{false};
  std::jthread compacting_;
  std::jthread scheduling_;
};

}  // namespace stele
