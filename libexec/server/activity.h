#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "libstore/base/cancellation_scope.h"

namespace stele {

// One connection as other threads see it: what it is doing, and the means to stop that.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  struct Status {
    std::string user;  // Empty until the client has signed in.
    std::string database;
    std::optional<std::string> statement;  // Its beginning.
    Clock::time_point since;               // The statement's start, or the last one's end.
  };

  // While it lives, the statement is listed, and ThrowIfCancelled heeds Cancel on this thread.
  class Statement {
   public:
    // `sql` must outlive it. A timeout of 0 is none.
    Statement(Activity& activity, std::string_view sql, std::chrono::milliseconds timeout);
    ~Statement();

    Clock::time_point start() const { return start_; }

   private:
    friend class Activity;

    Activity& activity_;
    const std::string_view sql_;
    const std::chrono::milliseconds timeout_;
    const Clock::time_point start_ = Clock::now();
    Cancellation cancellation_;
    const CancellationScope scope_{&cancellation_};
  };

  Activity(uint32_t id, std::string host) : id_(id), host_(std::move(host)) {}

  uint32_t id() const { return id_; }
  const std::string& host() const { return host_; }  // The client's address and port.
  Status status() const;
  void SetUser(const std::string& user);
  void SetDatabase(const std::string& database);

  // Fails the running statement, if there is one.
  void Cancel(const std::string& reason);
  // Fails it and all later ones, and asks for the connection to be closed.
  void End(const std::string& reason);
  bool is_ended() const { return is_ended_; }

  enum class State : uint8_t { kIdle, kRunning, kCancelled };
  // Cancels a statement that is past its timeout.
  State Watch(Clock::time_point now);

 private:
  const uint32_t id_;
  const std::string host_;
  std::atomic<bool> is_ended_{false};

  mutable std::mutex mutex_;
  std::string user_;
  std::string database_;
  std::string end_reason_;
  Statement* statement_ = nullptr;
  Clock::time_point idle_since_ = Clock::now();
};

// A server's open connections. Threads share it freely.
class ActivityList {
 public:
  std::shared_ptr<Activity> Add(const std::string& host);
  void Remove(const Activity& activity);
  std::vector<std::shared_ptr<Activity>> All() const;  // By id.

 private:
  mutable std::mutex mutex_;
  uint32_t last_id_ = 0;
  std::map<uint32_t, std::shared_ptr<Activity>> open_;
};

}  // namespace stele
