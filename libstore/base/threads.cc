#include "libstore/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "libstore/base/cancellation_scope.h"
#include "libstore/base/time_account.h"

namespace stele {
namespace {

// Waking a sleeping thread costs more than the gap between two pipelines, so a thread that runs out
// of work first polls. Where other threads want the core, one yield outlasts this.
constexpr std::chrono::microseconds kLongestPoll{100};
// Callers together get this many threads for each core, among which the system shares the time.
constexpr size_t kOversubscription = 2;

template <typename Done>
void PollBriefly(Done done) {
  const auto end = std::chrono::steady_clock::now() + kLongestPoll;
  while (!done() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

constinit std::atomic<size_t> thread_count{0};

class Job;
constinit thread_local Job* running_job = nullptr;

class Job {
 public:
  Job(size_t count, const std::function<void(size_t)>& task) : count_(count), task_(task) {}

  bool has_tasks() const { return next_.load(std::memory_order_relaxed) < count_; }

  // Whether one of the other's tasks started it, at any depth.
  bool IsPartOf(const Job* other) const {
    const Job* ancestor = parent_;
    while (ancestor != nullptr && ancestor != other) ancestor = ancestor->parent_;
    return ancestor == other;
  }

  void RunTasks() noexcept {
    Job* const interrupted = std::exchange(running_job, this);
    const ChargeTime charge(account_);
    const CancellationScope scope(cancellation_);
    try {
      for (size_t i = next_++; i < count_; i = next_++) task_(i);
    } catch (...) {
      next_ = count_;
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    running_job = interrupted;
  }

  void RethrowFailure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  // That of the ParallelFor's caller from outside the pool.
  Job& outermost() const { return outermost_; }

  size_t threads = 1;  // Of an outermost job: all that work for it; changed under the pool's mutex.
  std::atomic<size_t> helpers{0};  // Other threads inside RunTasks; changed under the pool's mutex.

 private:
  const size_t count_;
  const std::function<void(size_t)>& task_;
  Job* const parent_ = running_job;
  Job& outermost_ = parent_ != nullptr ? parent_->outermost_ : *this;
  TimeAccount* const account_ = ChargeTime::Current();
  const Cancellation* const cancellation_ = CancellationScope::Current();
  std::atomic<size_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

class Pool {
 public:
  // Never destroyed: its threads sleep until the process ends.
  static Pool& Instance() {
    static Pool* const pool = new Pool();
    return *pool;
  }

  void Run(Job& job, size_t wanted_helpers) {
    std::unique_lock lock(mutex_);
    const size_t new_callers = &job == &job.outermost() ? 1 : 0;
    const size_t share = ShareAmong(callers_ + new_callers);
    StartThreads(std::min(wanted_helpers, share - std::min(share, job.outermost().threads)));
    jobs_.push_back(&job);
    ++posted_;
    callers_ += new_callers;
    lock.unlock();
    if (share > 1) changed_.notify_all();

    job.RunTasks();

    lock.lock();
    std::erase(jobs_, &job);
    // While its last tasks finish elsewhere, this thread helps with the jobs that they start.
    // Another's task might wait for what this thread is to do next.
    HelpUntil(lock, &job, [&] { return job.helpers == 0; });
    callers_ -= new_callers;
  }

 private:
  // The threads that may work for each of them.
  static size_t ShareAmong(size_t callers) {
    return std::min(ThreadCount(), (kOversubscription * ThreadCount() + callers - 1) / callers);
  }

  void StartThreads(size_t wanted_idle) {
    const size_t most = kOversubscription * ThreadCount();
    for (; idle_ < wanted_idle && started_ < most; ++started_, ++idle_) {
      std::thread([this] { Serve(); }).detach();
    }
  }

  void Serve() {
    std::unique_lock lock(mutex_);
    HelpUntil(lock, nullptr, [] { return false; });
  }

  // `whole` is null for an idle thread of the pool.
  template <typename Done>
  void HelpUntil(std::unique_lock<std::mutex>& lock, const Job* whole, Done done) {
    for (bool has_worked = whole != nullptr; !done();) {
      const auto open = std::ranges::find_if(jobs_, [&](const Job* job) {
        return job->has_tasks() && job->helpers + 1 < ThreadCount() &&
               (whole != nullptr ? job->IsPartOf(whole)
                                 : job->outermost().threads < ShareAmong(callers_));
      });
      if (open != jobs_.end()) {
        Help(lock, **open, /*newcomers=*/whole == nullptr ? 1 : 0);
        has_worked = true;
        continue;
      }
      const auto changed = [&, seen = posted_.load()] { return posted_ != seen || done(); };
      if (std::exchange(has_worked, false) && callers_ <= 1) {
        lock.unlock();
        PollBriefly(changed);
        lock.lock();
      }
      changed_.wait(lock, changed);
    }
  }

  void Help(std::unique_lock<std::mutex>& lock, Job& job, size_t newcomers) {
    idle_ -= newcomers;
    job.outermost().threads += newcomers;
    ++job.helpers;
    lock.unlock();
    job.RunTasks();
    lock.lock();
    idle_ += newcomers;
    job.outermost().threads -= newcomers;
    if (--job.helpers == 0) changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job*> jobs_;
  std::atomic<uint64_t> posted_{0};
  size_t callers_ = 0;  // Outermost jobs.
  size_t started_ = 0;
  size_t idle_ = 0;
};

size_t UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<size_t>(CPU_COUNT(&cores));
}

}  // namespace

void SetThreadCount(size_t threads) { thread_count = threads; }

size_t ThreadCount() {
  if (thread_count.load(std::memory_order_relaxed) == 0) thread_count = UsableCores();
  return thread_count.load(std::memory_order_relaxed);
}

void ParallelFor(size_t count, const std::function<void(size_t)>& task) {
  const size_t threads = std::min(count, ThreadCount());
  if (threads <= 1) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Job job(count, task);
  const ChargeTime waiting(nullptr);
  Pool::Instance().Run(job, threads - 1);
  job.RethrowFailure();
}

}  // namespace stele
