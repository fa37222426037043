#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace stele {

struct QueryProfile {
  uint64_t id = 0;
  std::string user;
  int64_t start_micros = 0;
  uint64_t nanoseconds = 0;
  std::string statement;
  std::vector<std::string> lines;  // As EXPLAIN ANALYZE gives them.
};

// The latest ones. Threads share it freely.
class QueryProfiles {
 public:
  // Gives it its id.
  void Add(QueryProfile profile) {
    const std::lock_guard lock(mutex_);
    profile.id = ++last_id_;
    newest_first_.push_front(std::move(profile));
    if (newest_first_.size() > kKept) newest_first_.pop_back();
  }

  std::deque<QueryProfile> NewestFirst() const {
    const std::lock_guard lock(mutex_);
    return newest_first_;
  }

 private:
  static constexpr size_t kKept = 100;

  mutable std::mutex mutex_;
  uint64_t last_id_ = 0;
  std::deque<QueryProfile> newest_first_;
};

}  // namespace stele
