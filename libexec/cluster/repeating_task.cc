#include "libexec/cluster/repeating_task.h"

#include <utility>

#include "libstore/base/error.h"

namespace stele {

RepeatingTask::RepeatingTask(std::string name, std::chrono::milliseconds pause, NodeLog log,
                             std::function<void()> work)
    : name_(std::move(name)),
      pause_(pause),
      log_(std::move(log)),
      work_(std::move(work)),
      thread_([this] { Repeat(); }) {}

RepeatingTask::~RepeatingTask() {
  stop_.Request("the node is stopping");
  Wake();
  thread_.join();
}

void RepeatingTask::Wake() {
  const std::lock_guard lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

void RepeatingTask::Repeat() {
  const CancellationScope scope(&stop_);
  for (std::string last_failure; !stop_.is_requested();) {
    try {
      work_();
      last_failure.clear();
    } catch (const std::exception& failure) {
      const bool is_new = std::exchange(last_failure, failure.what()) != failure.what();
      if (is_new && !stop_.is_requested()) log_(fmt::format("{}: {}", name_, last_failure));
    }
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, pause_, [&] { return std::exchange(is_woken_, false); });
  }
}

}  // namespace stele
