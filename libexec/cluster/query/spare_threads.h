#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace stele {

// Gives each task a thread at once, and keeps threads for a while to save starting them.
class SpareThreads {
 public:
  SpareThreads() = default;
  SpareThreads(const SpareThreads&) = delete;
  SpareThreads& operator=(const SpareThreads&) = delete;
  ~SpareThreads() { Join(); }

  // REQUIRES: the task throws nothing.
  void Run(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    if (tasks_.size() >= idle_) {
      std::list<std::jthread> one(1);
      one.front() = std::jthread([this, own = one.begin()] { Serve(own); });
      threads_.splice(threads_.end(), one);
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    const std::list<std::jthread> ended = std::exchange(ended_, {});
    lock.unlock();
    changed_.notify_one();
  }

  // Waits for all tasks, and for those that they start.
  void Join() {
    std::unique_lock lock(mutex_);
    is_ending_ = true;
    changed_.notify_all();
    all_ended_.wait(lock, [&] { return threads_.empty(); });
    ended_.clear();
  }

 private:
  static constexpr std::chrono::seconds kLongestIdle{10};

  void Serve(std::list<std::jthread>::iterator own) {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait_for(lock, kLongestIdle, [&] { return is_ending_ || !tasks_.empty(); });
      --idle_;
      if (tasks_.empty()) break;
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      ++idle_;
    }
    ended_.splice(ended_.end(), threads_, own);
    all_ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable all_ended_;
  std::deque<std::function<void()>> tasks_;
  std::list<std::jthread> threads_;
  std::list<std::jthread> ended_;
  size_t idle_ = 0;
  bool is_ending_ = false;
};

}  // namespace stele
