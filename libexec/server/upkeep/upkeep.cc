#include "libexec/server/upkeep/upkeep.h"

#include <algorithm>
#include <cstdio>
#include <future>
#include <utility>

#include "libexec/formats/printable.h"
#include "libexec/session/planning.h"
#include "libexec/views/tasks/scheduler.h"
#include "libstore/base/memory_accounting.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A round is a commit too, so under a stream of small writes it lets some pile up.
constexpr auto kRoundInterval = 250ms;
constexpr auto kTidyInterval = 1s;
// The next queries pay for fresh pages, so it is seldom.
constexpr auto kReleaseInterval = 10s;
// Time alone expires partitions and restore points, and a node's loss hands over its tablets.
constexpr auto kLongestBetweenLooks = 5s;
constexpr auto kLeadershipPoll = 100ms;
constexpr auto kFirstBackOff = 500ms;
constexpr auto kLongestBackOff = 30s;

void LogWarning(std::string_view text) {
  std::fputs(fmt::format("tabletd: warning: {}\n", MakePrintable(text).text).c_str(), stderr);
}

}  // namespace

// The view scheduler, for one term of leadership.
class Upkeep::Schedules {
 public:
  Schedules(Upkeep& upkeep, std::shared_ptr<const void> term)
      : term_(std::move(term)), running_(std::async(std::launch::async, [&] { Run(upkeep); })) {}
  ~Schedules() {
    stop_ = true;
    cancellation_.Request("the server no longer refreshes views");
  }

  const std::shared_ptr<const void>& term() const { return term_; }
  bool has_ended() const { return running_.wait_for(0s) == std::future_status::ready; }
  void RethrowFailure() { running_.get(); }

 private:
  void Run(Upkeep& upkeep) {
    const CancellationScope scope(&cancellation_);
    const auto on_run = [&](const RunOutcome& outcome) {
      ++(outcome.error ? upkeep.failed_refreshes_ : upkeep.refreshes_);
      if (!outcome.error) return;
      LogWarning(fmt::format("cannot refresh {}: {}", QuoteForMessage(outcome.view.ToString()),
                             outcome.error->what()));
    };
    RunScheduler(*upkeep.store_, NewScope(upkeep.store_), {}, {on_run, LogWarning}, stop_);
  }

  const std::shared_ptr<const void> term_;
  Cancellation cancellation_;
  std::atomic<bool> stop_{false};
  std::future<void> running_;  // Last, since destroying it waits for the thread.
};

Upkeep::Upkeep(const std::shared_ptr<Store>& store, const ClusterHooks& cluster)
    : store_(store),
      cluster_(cluster),
      rounds_(*store, {}, {},
              {.takes = cluster.compacts,
               .on_failure = [this](const Error& error) { NoteStepFailure(error); }}),
      compacting_([this] { Repeat("compaction", [this] { return RunRound(); }); }),
      scheduling_([this] {
        std::unique_ptr<Schedules> schedules;
        Repeat("view scheduling", [&] {
          FollowLeadership(schedules);
          return kLeadershipPoll;
        });
      }) {}

Upkeep::~Upkeep() {
  cancellation_.Request("the server is shutting down");
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  stopping_.notify_all();
}

void Upkeep::Repeat(std::string_view job, const std::function<Duration()>& step) {
  const CancellationScope scope(&cancellation_);
  Duration back_off = kFirstBackOff;
  Clock::time_point recovered;
  while (!is_stopping_) {
    Duration pause = kRoundInterval;
    try {
      pause = step();
    } catch (const std::exception& failure) {
      const auto* const error = dynamic_cast<const Error*>(&failure);
      if (error != nullptr && error->code() == ErrorCode::kCancelled) return;
      LogWarning(fmt::format("{} failed, and will be tried again: {}", job, failure.what()));
      pause = back_off = Clock::now() > recovered
                             ? kFirstBackOff
                             : std::min<Duration>(2 * back_off, kLongestBackOff);
      recovered = Clock::now() + pause + kLongestBetweenLooks;
    }
    std::unique_lock lock(mutex_);
    stopping_.wait_for(lock, pause, [this] { return is_stopping_.load(); });
  }
}

Upkeep::Duration Upkeep::RunRound() {
  if (announced_ == nullptr) announced_ = rounds_.compactor().Announce();
  const Clock::time_point start = Clock::now();
  if (start - released_ >= kReleaseInterval) {
    released_ = start;
    ReleaseFreeMemory();
  }
  const uint64_t version = store_->Read()->version();
  if (version == seen_version_ && start - looked_ < kLongestBetweenLooks) return kRoundInterval;

  const bool has_merged = rounds_.Merge(is_stopping_);
  const bool tidies = start - tidied_ >= kTidyInterval;
  if (tidies) {
    tidied_ = start;
    if (const std::shared_ptr<const void> leads = Leadership()) {
      rounds_.KeepPartitions();
      rounds_.Attempt([this] { rounds_.Expire(); });
    }
    rounds_.Attempt([this] { store_->Collect(); });
  }
  if (tidies) seen_version_ = version;
  looked_ = start;
  // Looking through very many tablets in vain takes at most a tenth of a core.
  return std::max<Duration>(kRoundInterval, has_merged ? 0s : 9 * (Clock::now() - start));
}

// The other tables keep their pace.
void Upkeep::NoteStepFailure(const Error& error) {
  if (Clock::now() < quiet_until_) return;
  quiet_until_ = Clock::now() + kLongestBackOff;
  LogWarning(fmt::format("compaction failed, and will be tried again: {}", error.what()));
}

void Upkeep::FollowLeadership(std::unique_ptr<Schedules>& schedules) {
  if (schedules != nullptr && schedules->has_ended())
    std::exchange(schedules, {})->RethrowFailure();
  std::shared_ptr<const void> term = Leadership();
  if (schedules != nullptr && schedules->term() != term) schedules.reset();
  if (schedules == nullptr && term != nullptr) {
    schedules = std::make_unique<Schedules>(*this, std::move(term));
  }
}

std::shared_ptr<const void> Upkeep::Leadership() const {
  return cluster_.leadership ? cluster_.leadership() : store_;
}

std::string Upkeep::MetricsText() const {
  return rounds_.metrics().Text(/*names_tables=*/false) +
         MetricHeading("view_refreshes_total", "counter", "Scheduled refreshes of views.") +
         fmt::format("stele_view_refreshes_total{{status=\"success\"}} {}\n", refreshes_.load()) +
         fmt::format("stele_view_refreshes_total{{status=\"fail\"}} {}\n",
                     failed_refreshes_.load());
}

}  // namespace stele
