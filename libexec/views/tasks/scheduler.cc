#include "libexec/views/tasks/scheduler.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "libexec/views/tasks/commit_bell.h"
#include "libexec/views/view_catalog.h"
#include "libexec/views/view_query.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/cancellation_scope.h"
#include "libstore/column/calendar.h"
#include "libstore/compaction/compactor.h"
#include "libstore/table/database.h"

namespace stele {
namespace {

using std::chrono::milliseconds;

// Bounds how late it sees a signal that another thread took, or a change of the clock.
constexpr milliseconds kLongestWait{250};
// A process that ends a run without a commit, or dies, rings no bell.
constexpr milliseconds kClaimPoll{20};
// Time alone can make an on-commit view due, through its TTL.
constexpr int64_t kLongestBetweenLooksMicros = 60 * kMicrosPerSecond;
// After a failure that the catalog has no record of.
constexpr int64_t kSetbackMicros = 5 * kMicrosPerSecond;

class TaskScheduler {
 public:
  TaskScheduler(Store& store, const BindContext& scope, const SchedulerOptions& options,
                const SchedulerListener& listener)
      : database_(dynamic_cast<Database&>(store)),
        scope_(scope),
        options_(options),
        listener_(listener),
        bell_(database_.paths()) {}

  void Run(const std::atomic<bool>& stop) {
    while (!stop) {
      ThrowIfCancelled();
      Reap();
      milliseconds wait = kLongestWait;
      try {
        wait = Advance();
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCancelled) throw;
        Warn(error.what());
        for (const int64_t end = Now() + kSetbackMicros; !stop && Now() < end;) {
          ThrowIfCancelled();
          bell_.Wait(kLongestWait);
        }
      }
      bell_.Wait(wait);
    }
    for (Worker& worker : workers_) worker.thread.get();
  }

 private:
  struct PendingRun {
    TableName view;
    uint64_t view_id = 0;
    std::vector<uint64_t> input_ids = {};
  };

  struct Worker {
    enum class Phase : uint8_t { kRefreshing, kCompacting, kDone };
    uint64_t view_id = 0;
    std::atomic<Phase> phase{Phase::kRefreshing};
    bool had_setback = false;  // Set before the phase moves on.
    std::future<void> thread = {};
  };

  int64_t Now() const { return database_.NowMicros(); }

  void Warn(const std::string& warning) {
    const std::lock_guard lock(listener_mutex_);
    listener_.on_warning(warning);
  }

  // Returns how long it may wait.
  milliseconds Advance() {
    const BindContext scope = ScopeOn(database_.Read(), scope_);
    const bool has_changed = scope.snapshot()->version() != seen_version_;
    // Another process may have made those runs, and if they are due again it is in a new order.
    if (has_changed && awaits_claim_) pending_.clear();
    if (has_changed || Now() >= next_look_micros_) Look(scope);
    awaits_claim_ = StartRuns(*scope.snapshot());
    const auto until_look =
        std::chrono::ceil<milliseconds>(std::chrono::microseconds(next_look_micros_ - Now()));
    return std::clamp(until_look, milliseconds(0), awaits_claim_ ? kClaimPoll : kLongestWait);
  }

  void Reap() {
    for (auto worker = workers_.begin(); worker != workers_.end();) {
      const Worker::Phase phase = worker->phase;
      if (phase != Worker::Phase::kRefreshing && worker->view_id != 0) {
        if (worker->had_setback) held_until_[worker->view_id] = Now() + kSetbackMicros;
        running_.erase(std::exchange(worker->view_id, 0));
        next_look_micros_ = 0;
      }
      if (phase != Worker::Phase::kDone) {
        ++worker;
        continue;
      }
      worker->thread.get();
      worker = workers_.erase(worker);
    }
  }

  // Queues the views that are due, each after those that it reads, and at most once.
  void Look(BindContext scope) {
    scope.now_micros = Now();
    int64_t next_look = scope.now_micros + kLongestBetweenLooksMicros;
    std::erase_if(held_until_, [&](const auto& held) { return held.second <= scope.now_micros; });
    std::set<uint64_t> taken = running_;
    for (const PendingRun& run : pending_) taken.insert(run.view_id);

    auto views = ListMaterializedViews(*scope.snapshot());
    // Those that a full queue turned away come first, so that none waits for ever.
    const auto first =
        std::ranges::find(views, std::exchange(turned_away_id_, 0), &TableSnapshot::id);
    std::ranges::rotate(views, first);
    for (const auto& view : views) {
      if (taken.contains(view->id()) || !IsServed(*view)) continue;
      const std::optional<int64_t> due = DueMicros(*view, scope);
      if (!due) continue;
      if (*due > scope.now_micros) {
        next_look = std::min(next_look, *due);
      } else if (pending_.size() < options_.max_pending) {
        Enqueue(*view);
      } else {
        turned_away_id_ = view->id();
        break;
      }
    }
    seen_version_ = scope.snapshot()->version();
    next_look_micros_ = next_look;
  }

  bool IsServed(const TableSnapshot& view) const {
    return options_.views.empty() || std::ranges::count(options_.views, view.name()) != 0;
  }

  std::optional<int64_t> DueMicros(const TableSnapshot& view, const BindContext& scope) {
    if (const auto held = held_until_.find(view.id()); held != held_until_.end()) {
      return held->second;
    }
    try {
      const std::optional<DueRun> due = NextRun(view, scope, options_.policy);
      return due ? std::optional(due->micros) : std::nullopt;
    } catch (const Error& error) {
      return SetBack(view, error);
    }
  }

  // So that one view's trouble does not hold up the others. Returns when to try it again.
  int64_t SetBack(const TableSnapshot& view, const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw Error(error);
    Report({.view = view.name(), .cause = AutomaticCauseOf(view), .error = error});
    return held_until_[view.id()] = Now() + kSetbackMicros;
  }

  void Enqueue(const TableSnapshot& view) {
    PendingRun& run = pending_.emplace_back(PendingRun{view.name(), view.id()});
    for (const uint64_t offset : ViewRecordOf(view).linked_offsets) {
      run.input_ids.push_back(view.id() + offset);
    }
  }

  // A run waits for the views that it reads only if they are running or ahead of it, so a busy one
  // cannot hold it up for long. Returns whether some run waits for another process.
  bool StartRuns(const Snapshot& snapshot) {
    bool awaits_claim = false;
    std::set<uint64_t> ahead = running_;
    const auto is_ahead = [&](uint64_t id) { return ahead.contains(id); };
    for (auto run = pending_.begin();
         run != pending_.end() && workers_.size() < options_.max_running;) {
      const bool is_ready = std::ranges::none_of(run->input_ids, is_ahead);
      ahead.insert(run->view_id);
      if (is_ready && TryStart(*run, snapshot)) {
        run = pending_.erase(run);
        if (turned_away_id_ != 0) next_look_micros_ = 0;
      } else {
        awaits_claim |= is_ready;
        ++run;
      }
    }
    return awaits_claim;
  }

  // Returns whether the run leaves the queue.
  bool TryStart(const PendingRun& run, const Snapshot& snapshot) {
    const std::shared_ptr<const TableSnapshot> view = snapshot.FindTable(run.view);
    if (view == nullptr || view->id() != run.view_id) {
      next_look_micros_ = 0;  // It may have another name now.
      return true;
    }
    std::optional<RunClaim> claim;
    try {
      claim = RunClaim::Try(*view);
    } catch (const Error& error) {
      next_look_micros_ = std::min(next_look_micros_, SetBack(*view, error));
      return true;
    }
    if (!claim) return false;
    running_.insert(run.view_id);
    Worker& worker = workers_.emplace_back();
    worker.view_id = run.view_id;
    worker.thread = std::async(std::launch::async, &TaskScheduler::Work, this, std::ref(worker),
                               RunOutcome{run.view, AutomaticCauseOf(*view)}, std::move(*claim));
    return true;
  }

  // `unrecorded` is what it reports, with the error, if the run cannot tell its own outcome.
  void Work(Worker& worker, RunOutcome unrecorded, RunClaim claim) {
    const CancellationScope cancellable(cancellation_);
    const auto enter = [&](Worker::Phase phase) {
      worker.phase = phase;
      bell_.Ring();
    };
    try {
      std::optional<RunOutcome> outcome;
      try {
        const RunClaim held = std::move(claim);
        outcome = RunTaskIfDue(database_, unrecorded.view, held, scope_, options_.policy);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCancelled) throw;
        worker.had_setback = true;
        unrecorded.error = error;
        outcome = std::move(unrecorded);
      }
      if (outcome) Report(*outcome);
      enter(Worker::Phase::kCompacting);
      if (const auto warning = CompactAfterWrites(database_)) Warn(*warning);
    } catch (...) {
      enter(Worker::Phase::kDone);
      throw;
    }
    enter(Worker::Phase::kDone);
  }

  void Report(const RunOutcome& outcome) {
    if (!outcome.error && outcome.result.mode == RefreshMode::kNone) return;
    const std::lock_guard lock(listener_mutex_);
    listener_.on_run(outcome);
  }

  Database& database_;
  const BindContext& scope_;
  const SchedulerOptions& options_;
  const SchedulerListener& listener_;
  const Cancellation* const cancellation_ = CancellationScope::Current();
  std::mutex listener_mutex_;
  const CommitBell bell_;

  uint64_t seen_version_ = 0;
  int64_t next_look_micros_ = 0;
  uint64_t turned_away_id_ = 0;
  bool awaits_claim_ = false;
  std::list<PendingRun> pending_;
  std::set<uint64_t> running_;              // By view id, as is the next.
  std::map<uint64_t, int64_t> held_until_;  // After a setback.
  std::list<Worker> workers_;               // Last, since destroying one waits for its thread.
};

}  // namespace

void RunScheduler(Store& store, const BindContext& scope, const SchedulerOptions& options,
                  const SchedulerListener& listener, const std::atomic<bool>& stop) {
  store.Read();  // A missing or read-only database is an error at the start.
  Descriptor::Open(DatabaseDirectory(store.directory()).LockFile("pins"), O_RDWR);
  RemoveNotesOfDroppedViews(store);
  TaskScheduler(store, scope, options, listener).Run(stop);
}

}  // namespace stele
