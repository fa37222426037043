#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "libstore/base/cancellation_scope.h"

namespace stele {

// Takes a line for the node's log. Safe from any thread.
using NodeLog = std::function<void(const std::string& line)>;

// Runs `work` on a thread of its own, with a pause after each run, until it is destroyed, which
// cancels a run. A failure is logged, unless it repeats the last one.
class RepeatingTask {
 public:
  RepeatingTask(std::string name, std::chrono::milliseconds pause, NodeLog log,
                std::function<void()> work);
  ~RepeatingTask();

  // Ends the current or next pause.
  void Wake();

 private:
  void Repeat();

  const std::string name_;
  const std::chrono::milliseconds pause_;
  const NodeLog log_;
  const std::function<void()> work_;
  Cancellation stop_;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
  std::thread thread_;
};

}  // namespace stele
