#include "libstore/compaction/compactor.h"

#include <algorithm>
#include <deque>
#include <set>
#include <thread>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/base/threads.h"
#include "libstore/catalog/file_lock.h"
#include "libstore/catalog/partitions.h"
#include "libstore/catalog/replicated_catalog.h"
#include "libstore/compaction/tablet_compaction.h"
#include "libstore/table/all_tables.h"
#include "libstore/table/changelog_keeper.h"
#include "libstore/table/changelog_packer.h"
#include "libstore/table/database.h"
#include "libstore/table/skip_indexes.h"

namespace stele {
namespace {

// Tablets share a commit, which costs more than a small merge.
constexpr size_t kMostTabletsTogether = 64;
constexpr uint64_t kMostBytesTogether = uint64_t{256} << 20;
// At this score a writer stops counting on a compactor that does not keep up.
constexpr uint64_t kScoreBeyondCompactor = 200;

constexpr std::string_view kCompactorsFile = "compactors";
constexpr std::string_view kTabletClaimsFile = "compactions";

bool IsAutoCompactionOff(const TableSchema& schema) {
  return std::ranges::any_of(schema.properties, [](const auto& property) {
    return EqualsIgnoreCase(property.first, "disable_auto_compaction") &&
           EqualsIgnoreCase(property.second, "true");
  });
}

bool HasTombstones(const RowsetRecord& rowset) {
  return std::ranges::any_of(rowset.segments, &FileRecord::tombstones);
}

// From the first rowset that lacks filters to the last.
std::optional<CompactionPick> PickUnindexed(DataFiles& files, std::span<const RowsetRecord> rowsets,
                                            const TableSchema& schema) {
  const std::vector<SkipIndex> indexes = SkipIndexesOf(schema);
  std::optional<CompactionPick> pick;
  for (size_t i = 0; i < rowsets.size(); ++i) {
    const bool lacks = std::ranges::any_of(rowsets[i].segments, [&](const FileRecord& segment) {
      return std::ranges::any_of(
          indexes, [&](const SkipIndex& index) { return LacksFilters(files, segment, index); });
    });
    if (lacks) pick = {CompactionKind::kFull, pick ? pick->begin : i, i + 1, "it lacks an index"};
  }
  return pick;
}

}  // namespace

Compactor::Compactor(Store& store, CompactionOptions options)
    : database_(dynamic_cast<Database&>(store)), options_(options) {}

Hold Compactor::Announce() const {
  return std::make_shared<Descriptor>(PinByte(database_.paths().LockFile(kCompactorsFile), 0));
}

std::vector<CompactionTask> Compactor::Plan(std::span<const TableName> tables) const {
  const auto snapshot = std::static_pointer_cast<const StoredSnapshot>(database_.Read());
  std::vector<std::shared_ptr<const TableSnapshot>> chosen;
  if (tables.empty()) chosen = AllTables(*snapshot);
  for (const TableName& name : tables) chosen.push_back(snapshot->GetTable(name));
  std::vector<CompactionTask> tasks;
  for (const auto& table : chosen) {
    CompactionTask task;
    task.table = table->name();
    task.table_id = table->id();
    for (const PartitionRecord& partition : ListPartitions(snapshot->state(), task.table_id)) {
      for (uint32_t bucket = 0; bucket < partition.buckets; ++bucket) {
        task.tablet_id = partition.first_tablet_id + bucket;
        if (!Pick(snapshot->state(), task).empty()) tasks.push_back(task);
      }
    }
  }
  std::ranges::stable_sort(tasks, std::greater<>(), &CompactionTask::score);
  return tasks;
}

std::vector<RowsetRecord> Compactor::Pick(const CatalogState& state, CompactionTask& task) const {
  const auto tablet =
      FindRecord<TabletRecord>(state, TabletRecord::Key(task.table_id, task.tablet_id));
  if (!tablet) return {};
  const auto rowsets =
      ScanRecords<RowsetRecord>(state, RowsetRecord::Of(task.table_id, task.tablet_id));
  uint64_t dead_rows = 0;
  for (const DeleteLayerRecord& layer : tablet->deletes) dead_rows += layer.file.rows;
  std::optional<CompactionPick> pick =
      options_.builds_indexes
          ? PickUnindexed(database_.data_files(), rowsets,
                          GetRecord<TableRecord>(state, TableRecord::Key(task.table_id)).schema)
          : PickRowsets(rowsets, dead_rows, options_.eagerness, database_.NowMicros());
  if (!pick && options_.purge_tombstones && std::ranges::any_of(rowsets, HasTombstones)) {
    pick = {CompactionKind::kFull, 0, rowsets.size(), "it remembers deleted keys"};
  }
  if (!pick || (pick->kind != CompactionKind::kFull &&
                IsAutoCompactionOff(
                    GetRecord<TableRecord>(state, TableRecord::Key(task.table_id)).schema))) {
    return {};
  }
  const auto inputs = std::span(rowsets).subspan(pick->begin, pick->end - pick->begin);
  task.score = ScoreOf(rowsets);
  task.kind = pick->kind;
  task.reason = pick->reason;
  task.rowsets = inputs.size();
  task.first_version = inputs.front().first_version;
  task.last_version = inputs.back().last_version;
  task.bytes = BytesOf(inputs);
  return {inputs.begin(), inputs.end()};
}

size_t Compactor::RunSome(std::span<CompactionTask> tasks) {
  size_t count = 1;
  for (uint64_t bytes = tasks[0].bytes; count < std::min(tasks.size(), kMostTabletsTogether);
       ++count) {
    bytes += tasks[count].bytes;
    if (tasks[count].table_id != tasks[0].table_id || bytes > kMostBytesTogether) break;
  }
  for (CompactionTask& task : tasks.first(count)) task.outcome = CompactionTask::Outcome::kSkipped;
  try {
    RunTogether(tasks.first(count));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;
  }
  return count;
}

void Compactor::RunAll(std::span<CompactionTask> tasks) {
  while (!tasks.empty()) tasks = tasks.subspan(RunSome(tasks));
}

void Compactor::PackChangelogs(std::span<const TableName> tables) {
  std::vector<uint64_t> ids;
  if (tables.empty()) ids = TablesWithChangelog(database_.Latest()->state());
  for (const TableName& name : tables) ids.push_back(database_.Read()->GetTable(name)->id());
  for (const uint64_t id : ids)
    PackChangelog(database_, id, options_.eagerness == Eagerness::kFull);
}

void Compactor::RunTogether(std::span<CompactionTask> tasks) {
  std::vector<Descriptor> claims;
  std::vector<CompactionTask*> claimed;
  for (CompactionTask& task : tasks) {
    if (auto claim = TryLockSlot(database_.paths().LockFile(kTabletClaimsFile), task.tablet_id)) {
      claims.push_back(std::move(*claim));
      claimed.push_back(&task);
    }
  }
  const std::shared_ptr<const StoredSnapshot> base = database_.Latest();
  PendingFiles files(database_);
  std::deque<std::pair<CompactionTask*, TabletCompaction>> jobs;
  for (CompactionTask* task : claimed) {
    std::vector<RowsetRecord> inputs = Pick(base->state(), *task);
    if (inputs.empty()) continue;
    jobs.emplace_back(task, TabletCompaction(database_, files, base->state(), task->table_id,
                                             task->tablet_id, std::move(inputs)));
  }
  if (jobs.empty()) return;
  const auto for_each_job = [&](const std::function<void(TabletCompaction&)>& step) {
    ParallelFor(jobs.size(), [&](size_t j) {
      if (!jobs[j].second.gave_up()) step(jobs[j].second);
    });
  };
  const auto catch_up = [&] {
    std::shared_ptr<const StoredSnapshot> latest = database_.Latest();
    for_each_job([&](TabletCompaction& job) { job.CatchUp(latest->state()); });
    return latest;
  };

  files.ExpectFiles();
  // One at a time, since each holds a whole output segment, which all threads then encode.
  for (auto& [task, job] : jobs) {
    job.Merge(options_.purge_tombstones, [this](uint64_t bytes) { Throttle(bytes); });
  }
  files.WaitUntilDurable();
  if (auto* const replicated = dynamic_cast<ReplicatedCatalog*>(&database_.catalog())) {
    CatalogEdit preview(base->state());
    for (const auto& [task, job] : jobs) job.PreviewOutputs(preview);
    replicated->CopyFilesEarly(preview);
  }
  const auto before_lock = catch_up();  // Leaves little to do under the lock.

  const uint64_t table_id = tasks[0].table_id;
  const Hold lock =
      database_.catalog().LockTable(table_id, QuoteForMessage(tasks[0].table.ToString()));
  const auto under_lock = catch_up();
  if (std::ranges::all_of(jobs, [](const auto& job) { return job.second.gave_up(); })) return;
  for_each_job([](TabletCompaction& job) { job.WriteDeletes(); });
  files.WaitUntilDurable();
  database_.CommitFiles(files, [&](CatalogEdit& edit) {
    for (const auto& [task, job] : jobs) {
      if (!job.gave_up()) job.Publish(edit);
    }
    // The rows are the same, and so is the table's version; its statistics are not.
    auto table = GetRecord<TableStateRecord>(edit, TableStateRecord::Key(table_id));
    table.stamp = RandomId();
    edit.Put(TableStateRecord::Key(table_id), EncodeRecord(table));
    return true;
  });
  for (const auto& [task, job] : jobs) {
    if (job.gave_up()) continue;
    task->outcome = CompactionTask::Outcome::kDone;
    task->bytes_written = job.bytes_written();
    task->rows_dropped = job.rows_dropped();
  }
}

void Compactor::Throttle(uint64_t bytes) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kLongestSleep{50};
  if (options_.max_bytes_per_second == 0) return;
  const std::chrono::duration<double> cost(static_cast<double>(bytes) /
                                           static_cast<double>(options_.max_bytes_per_second));
  paid_until_ = std::max(paid_until_, Clock::now() - kLongestSleep) +
                std::chrono::duration_cast<Clock::duration>(cost);
  while (Clock::now() < paid_until_) {
    ThrowIfCancelled();
    std::this_thread::sleep_until(std::min(paid_until_, Clock::now() + kLongestSleep));
  }
}

std::vector<CompactionTask> CompactNow(Store& store, const CompactionOptions& options) {
  Compactor compactor(store, options);
  std::vector<CompactionTask> tasks = compactor.Plan({});
  const bool has_changelogs =
      !TablesWithChangelog(dynamic_cast<Database&>(store).Latest()->state()).empty();
  compactor.RunAll(tasks);
  if (has_changelogs) compactor.PackChangelogs({});
  return tasks;
}

std::optional<std::string> CompactAfterWrites(Store& store) {
  auto& database = dynamic_cast<Database&>(store);
  const std::vector<WrittenTablet> written = database.TakeWrittenTablets();
  if (written.empty()) return std::nullopt;
  try {
    Compactor compactor(store, {.eagerness = Eagerness::kWriter});
    const bool compactor_runs = IsPinnedBelow(database.paths().LockFile(kCompactorsFile), 1);
    std::vector<CompactionTask> tasks;
    {
      const std::shared_ptr<const StoredSnapshot> latest = database.Latest();
      for (const WrittenTablet& tablet : written) {
        CompactionTask task;
        task.table = tablet.table;
        task.table_id = tablet.table_id;
        task.tablet_id = tablet.tablet_id;
        if (!compactor.Pick(latest->state(), task).empty() &&
            (!compactor_runs || task.score >= kScoreBeyondCompactor)) {
          tasks.push_back(std::move(task));
        }
      }
    }
    compactor.RunAll(tasks);
    std::set<uint64_t> table_ids;
    for (const WrittenTablet& tablet : written) table_ids.insert(tablet.table_id);
    for (const uint64_t id : table_ids) PackChangelog(database, id, /*eagerly=*/false);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) return std::nullopt;
    return fmt::format("the write is stored, but compacting after it failed: {}", error.what());
  }
  return std::nullopt;
}

}  // namespace stele
