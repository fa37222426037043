#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "cli/common/tool.h"

namespace stele {

// While it lives, work that lasts over a second shows describe() and the time so far on one line of
// the terminal. With --quiet, or when stderr is no terminal, it does nothing.
class Progress {
 public:
  // `describe` runs on another thread.
  Progress(const Tool& tool, std::function<std::string()> describe);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void ShowUntilDone(const std::function<std::string()>& describe);

  std::mutex mutex_;
  std::condition_variable done_changed_;
  bool done_ = false;
  std::thread thread_;
};

}  // namespace stele
