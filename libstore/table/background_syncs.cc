#include "libstore/table/background_syncs.h"

#include <utility>

namespace stele {
namespace {

constexpr size_t kMostThreads = 16;
constexpr size_t kMostUnfinished = 64;  // Each keeps a descriptor open.

}  // namespace

BackgroundSyncs::~BackgroundSyncs() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  queued_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void BackgroundSyncs::Start(std::function<void()> sync) {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return unfinished_ < kMostUnfinished; });
  if (failure_) std::rethrow_exception(failure_);
  if (threads_.size() <= unfinished_ && threads_.size() < kMostThreads) {
    threads_.emplace_back([this] { Serve(); });
  }
  queue_.push_back(std::move(sync));
  ++unfinished_;
  queued_.notify_one();
}

void BackgroundSyncs::WaitForAll() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return unfinished_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void BackgroundSyncs::Serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    queued_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    std::function<void()> sync = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      std::exchange(sync, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    --unfinished_;
    finished_.notify_all();
  }
}

}  // namespace stele
