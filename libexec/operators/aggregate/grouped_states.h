#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "libexec/expr/aggregate.h"
#include "libexec/operators/aggregate/grouper.h"
#include "libexec/operators/spill/memory_share.h"
#include "libexec/operators/spill/spilled_partitions.h"

namespace stele {

// What is grouped and aggregated. Rows come in one or more layouts, or feeds, which all begin with
// the keys. With no keys there is exactly one group.
struct Grouping {
  // The argument columns of one aggregate.
  struct Input {
    size_t aggregate;
    std::vector<size_t> positions;
    bool are_states = false;  // Exported ones, in place of the arguments.
  };

  std::vector<Physical> keys = {};
  std::vector<AggregateCall> calls = {};
  std::vector<std::vector<Input>> feeds = {{}};
  std::vector<size_t> outputs = {};  // Positions among the keys and then the calls.
  bool exports_states = false;       // In place of the calls' results.
};

// Aggregation in two phases. Each driver first aggregates into a table of its own. The tables are
// then split by hash, and each partition is merged by one thread, as a morsel of the result.
//
// A table that outgrows the cache while few of its groups come again is sealed: put in the order of
// its partitions, and followed by an empty one.
//
// Once the tables fill their share of memory they are left as they are, and further rows spill by
// hash. Each partition is then aggregated apart, starting from its groups in those tables.
class GroupedStates {
 public:
  // `grouping` must outlive it. `parts` is as for GroupCache, and `sharers` as for MemoryShare.
  GroupedStates(const Grouping& grouping, const Request& request, size_t parts, size_t sharers,
                size_t level = 0);
  ~GroupedStates();

  // Adds the rows' groups, and updates the aggregates of their feed.
  void Update(size_t driver, const Batch& rows, size_t feed);
  // Sends on the outputs. False when `out` wants no more.
  bool Finish(const Pipeline& out);

 private:
  using Accumulators = std::vector<std::unique_ptr<Accumulator>>;
  struct Partial;
  struct Driver;

  Partial& PartialOf(size_t driver);
  Accumulators NewAccumulators() const;
  void Feed(Partial& partial, const Batch& rows, size_t feed, RowSpan groups) const;
  void Seal(Driver& driver);
  void Spill(const Batch& rows, size_t feed);
  void Merge(const Partial& source, RowSpan groups, KeyTable& table, Accumulators& targets) const;
  bool Emit(const std::vector<Column>& keys, const Accumulators& accumulators, size_t first,
            size_t end, Receiver& out) const;
  bool EmitPartition(size_t partition, Receiver& out) const;
  bool EmitSpilledPartition(size_t partition, Receiver& out) const;

  const Grouping& grouping_;
  const Request request_;
  const size_t parts_;
  const size_t level_;
  std::vector<Driver> drivers_;
  std::vector<std::unique_ptr<Partial>> partials_;  // All of theirs, after the first phase.

  MemoryShare share_;
  std::atomic<int64_t> held_bytes_{0};
  std::atomic<bool> is_full_{false};
  std::once_flag first_spill_;
  std::vector<std::unique_ptr<SpilledPartitions>> spilled_;  // By feed; none until rows spill.
};

}  // namespace stele
