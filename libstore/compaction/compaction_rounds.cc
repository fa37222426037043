#include "libstore/compaction/compaction_rounds.h"

#include <algorithm>
#include <utility>

#include "libstore/table/all_tables.h"
#include "libstore/table/history.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

constexpr std::chrono::seconds kRestAfterFailure{30};

}  // namespace

CompactionRounds::CompactionRounds(Store& store, std::vector<TableName> tables,
                                   CompactionOptions options, RoundHooks hooks)
    : store_(store),
      tables_(std::move(tables)),
      hooks_(std::move(hooks)),
      compactor_(store, options) {}

void CompactionRounds::KeepPartitions() {
  std::vector<TableName> names;
  for (const auto& table : AllTables(*store_.Read())) {
    const bool is_served = tables_.empty() || std::ranges::count(tables_, table->name()) != 0;
    if (is_served && table->schema().partitioning.kind != Partitioning::Kind::kNone) {
      names.push_back(table->name());
    }
  }
  for (const TableName& name : names) Attempt([&] { ApplyRetention(store_, name); });
}

bool CompactionRounds::Merge(const std::atomic<bool>& stop) {
  std::vector<CompactionTask> tasks = compactor_.Plan(tables_);
  if (hooks_.takes) std::erase_if(tasks, std::not_fn(hooks_.takes));
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(resting_until_, [&](const auto& tablet) { return tablet.second <= now; });
  std::erase_if(
      tasks, [&](const CompactionTask& task) { return resting_until_.contains(task.tablet_id); });
  bool has_merged = false;
  std::span<CompactionTask> rest = tasks;
  for (metrics_.NoteBacklog(rest); !rest.empty() && !stop; metrics_.NoteBacklog(rest)) {
    if (hooks_.on_progress) hooks_.on_progress(tasks.size() - rest.size(), tasks.size());
    size_t taken = 1;
    // The failure of several may be the fault of any.
    if (!Attempt([&] { taken = compactor_.RunSome(rest); }) &&
        (rest.size() == 1 || !Attempt([&] { compactor_.RunSome(rest.first(1)); }))) {
      resting_until_[rest[0].tablet_id] = std::chrono::steady_clock::now() + kRestAfterFailure;
    }
    for (const CompactionTask& task : rest.first(taken)) {
      metrics_.NoteOutcome(task);
      if (task.outcome != CompactionTask::Outcome::kDone) continue;
      has_merged = true;
      if (hooks_.on_merged) hooks_.on_merged(task);
    }
    rest = rest.subspan(taken);
  }
  return has_merged;
}

void CompactionRounds::Expire(bool purge_history) {
  ExpireHistory(store_, tables_, purge_history);
  compactor_.PackChangelogs(tables_);
}

bool CompactionRounds::Attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (!hooks_.on_failure || error.code() == ErrorCode::kCancelled) throw;
    metrics_.NoteFailure();
    hooks_.on_failure(error);
    return false;
  }
}

}  // namespace stele
