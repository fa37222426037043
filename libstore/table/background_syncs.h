#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace stele {

// Runs syncs on threads of its own, which only wait for the disk: the work goes on meanwhile, and
// the file system serves several syncs with one journal commit. Threads share it freely.
class BackgroundSyncs {
 public:
  // Skips those that have not begun.
  ~BackgroundSyncs();

  // Waits while many are queued. Both throw the first failure so far, for good.
  void Start(std::function<void()> sync);
  void WaitForAll();

 private:
  void Serve();

  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> queue_;
  size_t unfinished_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace stele
