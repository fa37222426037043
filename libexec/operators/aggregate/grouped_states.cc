#include "libexec/operators/aggregate/grouped_states.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <numeric>
#include <unordered_set>

#include "libexec/expr/portable_accumulator.h"
#include "libexec/operators/bucket_loop.h"
#include "libstore/base/memory_accounting.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

// A partition's table should stay in a core's cache.
constexpr size_t kGroupsPerPartition = 16'384;
constexpr size_t kMostPartitions = 256;
constexpr size_t kFirstSealedGroups = 100'000;
constexpr size_t kSealedGroups = 65'536;
constexpr uint64_t kGroupsPerSample = 256;
constexpr uint32_t kOnlyGroup = 0;

}  // namespace

struct GroupedStates::Partial {
  Grouper grouper;
  Accumulators accumulators;
  // Once the first phase has ended:
  KeyTable::Contents contents;
  RowGroups partitions;
};

struct alignas(64) GroupedStates::Driver {
  std::unique_ptr<Partial> open;
  size_t most_groups = kFirstSealedGroups;  // In `open`.
  std::vector<std::unique_ptr<Partial>> sealed;
  size_t sealed_groups = 0;
  std::unordered_set<uint64_t> sampled_hashes;
};

GroupedStates::GroupedStates(const Grouping& grouping, const Request& request, size_t parts,
                             size_t sharers, size_t level)
    : grouping_(grouping),
      request_(request),
      parts_(parts),
      level_(level),
      drivers_(ThreadCount()),
      share_(sharers) {}

GroupedStates::~GroupedStates() = default;

GroupedStates::Accumulators GroupedStates::NewAccumulators() const {
  Accumulators accumulators;
  for (const AggregateCall& call : grouping_.calls) {
    accumulators.push_back(MakeAccumulator(call));
    if (grouping_.keys.empty()) accumulators.back()->Resize(1);
  }
  return accumulators;
}

GroupedStates::Partial& GroupedStates::PartialOf(size_t driver) {
  std::unique_ptr<Partial>& open = drivers_[driver].open;
  if (open == nullptr) {
    open = std::make_unique<Partial>(
        Partial{Grouper(grouping_.keys, parts_), NewAccumulators(), {}, {}});
    if (!drivers_[driver].sealed.empty()) open->grouper.table().Reserve(kSealedGroups);
  }
  return *open;
}

void GroupedStates::Seal(Driver& driver) {
  const std::unique_ptr<Partial> open = std::move(driver.open);
  const KeyTable::Contents contents = open->grouper.table().TakeContents();
  RowGroups partitions = PartitionRows(contents.hashes, kMostPartitions);
  const Array<uint32_t> order =
      std::exchange(partitions.rows, Array<uint32_t>(contents.hashes.size()));
  std::iota(partitions.rows.begin(), partitions.rows.end(), 0U);

  Partial& sealed = *driver.sealed.emplace_back(
      std::make_unique<Partial>(Partial{Grouper({}, 1),
                                        NewAccumulators(),
                                        {{}, GatherArray(contents.hashes.data(), order)},
                                        std::move(partitions)}));
  for (const Column& key : contents.keys) {
    ColumnBuilder reordered(key.physical());
    reordered.Append(key, order);
    sealed.contents.keys.push_back(reordered.Finish());
  }
  for (size_t a = 0; a < sealed.accumulators.size(); ++a) {
    sealed.accumulators[a]->Resize(order.size());
    sealed.accumulators[a]->Merge(*open->accumulators[a], order, sealed.partitions.rows);
  }

  // If the same groups are sealed again and again, the next table gets room for them all.
  for (const uint64_t hash : contents.hashes) {
    if ((hash >> 16) % kGroupsPerSample == 0) driver.sampled_hashes.insert(hash);
  }
  driver.sealed_groups += order.size();
  const size_t different = driver.sampled_hashes.size() * kGroupsPerSample;
  driver.most_groups =
      driver.sealed_groups > 2 * different ? 2 * different : kSealedGroups - kBatchRows;
}

void GroupedStates::Feed(Partial& partial, const Batch& rows, size_t feed, RowSpan groups) const {
  for (const Grouping::Input& input : grouping_.feeds[feed]) {
    Accumulator& accumulator = *partial.accumulators[input.aggregate];
    const std::vector<Column> columns = PickColumns(rows, input.positions).columns;
    if (input.are_states) {
      dynamic_cast<PortableAccumulator&>(accumulator).Import(columns, groups);
    } else {
      accumulator.Update(columns, groups);
    }
  }
}

void GroupedStates::Update(size_t driver, const Batch& rows, size_t feed) {
  if (is_full_.load(std::memory_order_relaxed)) return Spill(rows, feed);
  Partial& own = PartialOf(driver);
  if (grouping_.keys.empty()) {
    const auto end = static_cast<uint32_t>(rows.rows);
    if (std::ranges::any_of(grouping_.feeds[feed], &Grouping::Input::are_states)) {
      return Feed(own, rows, feed, Array<uint32_t>(rows.rows, kOnlyGroup));
    }
    for (const Grouping::Input& input : grouping_.feeds[feed]) {
      own.accumulators[input.aggregate]->UpdateRuns(PickColumns(rows, input.positions).columns,
                                                    {&kOnlyGroup, 1}, {&end, 1});
    }
    return;
  }
  Array<uint32_t> groups(rows.rows);
  const int64_t balance = ThreadMemoryBalance();
  own.grouper.Assign(std::span(rows.columns).first(grouping_.keys.size()), groups.data());
  const size_t group_count = own.grouper.table().size();
  for (const auto& accumulator : own.accumulators) accumulator->Resize(group_count);
  Feed(own, rows, feed, groups);
  if (group_count >= drivers_[driver].most_groups && !own.grouper.avoids_hashing()) {
    Seal(drivers_[driver]);
  }

  const int64_t grown = ThreadMemoryBalance() - balance;
  if (grown == 0) return;
  const auto held = static_cast<size_t>(std::max<int64_t>(0, held_bytes_ += grown));
  // Open arrays may next double, while the old ones are still there. One group cannot be split.
  const size_t all_groups = group_count + drivers_[driver].sealed_groups;
  if (!share_.Allows(held, held / 4 + 2 * held / all_groups * group_count) && group_count > 1 &&
      level_ < kMostSpillLevels) {
    is_full_ = true;
  }
}

void GroupedStates::Spill(const Batch& rows, size_t feed) {
  std::call_once(first_spill_, [&] {
    const size_t fanout = SpillFanout();
    spilled_.resize(grouping_.feeds.size());
    for (auto& store : spilled_) store = std::make_unique<SpilledPartitions>(request_, fanout);
  });
  const auto keys = std::span(rows.columns).first(grouping_.keys.size());
  spilled_[feed]->Add(rows, SpillPartsOf(keys, level_, spilled_[feed]->size()));
}

bool GroupedStates::Finish(const Pipeline& out) {
  if (std::ranges::all_of(drivers_,
                          [](const Driver& own) { return !own.open && own.sealed.empty(); })) {
    PartialOf(0);
  }
  size_t groups = 0;
  for (Driver& driver : drivers_) {
    groups += driver.sealed_groups;
    std::ranges::move(driver.sealed, std::back_inserter(partials_));
    if (driver.open == nullptr) continue;
    driver.open->contents = driver.open->grouper.table().TakeContents();
    groups += driver.open->contents.hashes.size();
    partials_.push_back(std::move(driver.open));
  }
  if (grouping_.keys.empty()) {
    for (; partials_.size() > 1; partials_.pop_back()) {
      for (size_t a = 0; a < grouping_.calls.size(); ++a) {
        partials_[0]->accumulators[a]->Merge(*partials_.back()->accumulators[a], {&kOnlyGroup, 1},
                                             {&kOnlyGroup, 1});
      }
    }
    groups = 1;
  }

  if (!spilled_.empty()) {
    const size_t fanout = spilled_[0]->size();
    for (const auto& store : spilled_) store->Finish();
    for (const auto& partial : partials_) {
      partial->partitions =
          GroupRows(SpillPartsOf(partial->contents.hashes, level_, fanout), fanout);
    }
    return out.Run(
        {fanout, [&] { return std::bind_front(&GroupedStates::EmitSpilledPartition, this); }});
  }
  if (partials_.size() == 1) {
    const auto read = [&](size_t morsel, Receiver& receiver) {
      return Emit(partials_[0]->contents.keys, partials_[0]->accumulators, morsel * kBatchRows,
                  std::min(groups, (morsel + 1) * kBatchRows), receiver);
    };
    return out.Run({(groups + kBatchRows - 1) / kBatchRows, [&] { return read; }});
  }
  const bool has_sealed = std::ranges::any_of(drivers_, &Driver::sealed_groups);
  const size_t partitions =
      has_sealed ? kMostPartitions
                 : std::min(std::bit_ceil(groups / kGroupsPerPartition + 1), kMostPartitions);
  ParallelFor(partials_.size(), [&](size_t p) {
    Partial& partial = *partials_[p];
    if (partial.partitions.starts.empty()) {
      partial.partitions = PartitionRows(partial.contents.hashes, partitions);
    }
  });
  return out.Run(
      {partitions, [&] { return std::bind_front(&GroupedStates::EmitPartition, this); }});
}

bool GroupedStates::EmitPartition(size_t partition, Receiver& out) const {
  size_t most_groups = 0;
  for (const auto& partial : partials_) most_groups += partial->partitions[partition].size();
  KeyTable table(grouping_.keys);
  table.Reserve(most_groups);
  Accumulators accumulators = NewAccumulators();
  for (const auto& partial : partials_) {
    Merge(*partial, partial->partitions[partition], table, accumulators);
  }
  const size_t groups = table.size();
  return Emit(table.TakeContents().keys, accumulators, 0, groups, out);
}

bool GroupedStates::EmitSpilledPartition(size_t partition, Receiver& out) const {
  GroupedStates finer(grouping_, request_, parts_ * spilled_[0]->size(), ThreadCount(), level_ + 1);
  Partial& start = finer.PartialOf(0);
  for (const auto& partial : partials_) {
    Merge(*partial, partial->partitions[partition], start.grouper.table(), start.accumulators);
  }
  for (size_t feed = 0; feed < spilled_.size(); ++feed) {
    for (const SpilledBlock& block : (*spilled_[feed])[partition]) {
      finer.Update(0, spilled_[feed]->file().Read(block), feed);
    }
  }
  ForwardingSink sink(out);
  return finer.Finish(Pipeline(sink));
}

void GroupedStates::Merge(const Partial& source, RowSpan groups, KeyTable& table,
                          Accumulators& targets) const {
  for (size_t first = 0; first < groups.size(); first += kBatchRows) {
    const RowSpan some = groups.subspan(first, std::min(kBatchRows, groups.size() - first));
    Array<uint32_t> merged(some.size());
    table.Insert(GatherColumns(source.contents.keys, some),
                 GatherArray(source.contents.hashes.data(), some).data(), merged.data());
    for (size_t a = 0; a < targets.size(); ++a) {
      targets[a]->Resize(table.size());
      targets[a]->Merge(*source.accumulators[a], some, merged);
    }
  }
}

bool GroupedStates::Emit(const std::vector<Column>& keys, const Accumulators& accumulators,
                         size_t first, size_t end, Receiver& out) const {
  for (; first < end; first += kBatchRows) {
    Batch rows{{}, std::min(kBatchRows, end - first)};
    for (const size_t output : grouping_.outputs) {
      if (output < keys.size()) {
        rows.columns.push_back(keys[output].Slice(first, rows.rows));
        continue;
      }
      const Accumulator& accumulator = *accumulators[output - keys.size()];
      if (grouping_.exports_states) {
        std::ranges::move(
            dynamic_cast<const PortableAccumulator&>(accumulator).Export(first, rows.rows),
            std::back_inserter(rows.columns));
      } else {
        rows.columns.push_back(accumulator.Finish(first, rows.rows));
      }
    }
    if (!out.Push(std::move(rows))) return false;
  }
  return true;
}

}  // namespace stele
