#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>
#include <optional>

#include "libexec/expr/aggregate_forms.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/portable_accumulator.h"
#include "libexec/operators/aggregate/grouped_states.h"
#include "libexec/operators/bucket_loop.h"
#include "libexec/operators/partitioned_rows.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/pipeline/function_sink.h"
#include "libstore/base/error.h"
#include "libstore/base/memory_accounting.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr std::string_view kName = "aggregation";

std::vector<size_t> Positions(size_t first, size_t count) {
  std::vector<size_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

// The operator's input and output columns, and which of them each aggregate reads.
struct AggregateShape {
  // The DISTINCT aggregates over one list of arguments. Rows are first grouped by the keys and
  // those arguments together; what remains then updates the aggregates as any input would.
  struct DistinctSet {
    std::vector<size_t> positions;  // Of the keys and the arguments, in the operator's input.
    Grouping grouping;
  };

  AggregateShape(const AggregateOp& aggregate, const Layout& wanted) {
    Layout layout;
    for (const NamedExpr& group : aggregate.groups) {
      layout.push_back(group.id);
      exprs.push_back(group.expr);
    }
    grouping.keys = PhysicalsOf(exprs);
    for (const auto& [id, call] : aggregate.aggregates) {
      if (!Contains(wanted, id)) continue;
      layout.push_back(id);
      AddCall(call);
    }
    grouping.outputs = PositionsIn(layout, wanted);
  }

  std::vector<ExprPtr> exprs;  // The input: the keys, then the arguments.
  Grouping grouping;           // Its feeds are the input, and then each DistinctSet's rows.
  std::vector<DistinctSet> distinct_sets;

 private:
  void AddCall(const AggregateCall& call) {
    Grouping::Input input{grouping.calls.size(), {}};
    for (const ExprPtr& arg : call.args) input.positions.push_back(PositionOf(arg));
    grouping.calls.push_back(call);
    size_t feed = 0;
    if (call.distinct) {
      feed = 1 + DistinctSetOf(input.positions);
      input.positions = Positions(grouping.keys.size(), call.args.size());
    }
    grouping.feeds[feed].push_back(std::move(input));
  }

  size_t DistinctSetOf(const std::vector<size_t>& arguments) {
    std::vector<size_t> positions = Positions(0, grouping.keys.size());
    positions.insert(positions.end(), arguments.begin(), arguments.end());
    const auto known = std::ranges::find(distinct_sets, positions, &DistinctSet::positions);
    if (known != distinct_sets.end()) return static_cast<size_t>(known - distinct_sets.begin());
    Grouping by_all{.outputs = Positions(0, positions.size())};
    for (const size_t position : positions) by_all.keys.push_back(exprs[position]->type.physical());
    distinct_sets.push_back({std::move(positions), std::move(by_all)});
    grouping.feeds.emplace_back();
    return distinct_sets.size() - 1;
  }

  size_t PositionOf(const ExprPtr& expr) {
    const auto same =
        std::ranges::find_if(exprs, [&](const ExprPtr& known) { return SameExpr(known, expr); });
    if (same != exprs.end()) return static_cast<size_t>(same - exprs.begin());
    exprs.push_back(expr);
    return exprs.size() - 1;
  }
};

// The groups of all the input, or of one of `parts` that have no group in common.
class GroupedAggregation {
 public:
  // `sharers` is how many of them may be at work at once.
  GroupedAggregation(const AggregateShape& shape, const Request& request, size_t parts,
                     size_t sharers)
      : shape_(shape), states_(shape.grouping, request, parts, sharers) {
    for (const AggregateShape::DistinctSet& set : shape.distinct_sets) {
      distinct_rows_.emplace_back(set.grouping, request, parts,
                                  sharers * shape.distinct_sets.size());
    }
  }

  void Update(size_t driver, const Batch& rows) {
    if (!shape_.grouping.feeds[0].empty() || distinct_rows_.empty()) {
      states_.Update(driver, rows, 0);
    }
    for (size_t s = 0; s < distinct_rows_.size(); ++s) {
      distinct_rows_[s].Update(driver, PickColumns(rows, shape_.distinct_sets[s].positions), 0);
    }
  }

  // That which takes the input itself, and then those of the DistinctSets.
  GroupedStates& table(size_t feed) { return feed == 0 ? states_ : distinct_rows_[feed - 1]; }

  bool Finish(const Pipeline& out) {
    for (size_t feed = 1; !distinct_rows_.empty(); ++feed) {
      FunctionSink sink(
          [&](size_t driver, const Batch& rows) { states_.Update(driver, rows, feed); });
      distinct_rows_.front().Finish(Pipeline(sink));
      distinct_rows_.pop_front();
    }
    return states_.Finish(out);
  }

 private:
  const AggregateShape& shape_;
  GroupedStates states_;
  std::deque<GroupedStates> distinct_rows_;
};

FunctionSink SinkFor(FunctionSink::Consumer consumer) {
  return FunctionSink([consume = std::move(consumer)](size_t driver, const Batch& rows) {
    BlameForMemory(kName, [&] { consume(driver, rows); });
  });
}

void ReadInput(const AggregateShape& shape, const Request& request,
               const FunctionSink::Consumer& consumer) {
  FunctionSink sink = SinkFor(consumer);
  request.execution.ProduceExprs(request.child(), shape.exprs, Pipeline(sink));
}

bool AggregateByThread(const AggregateShape& shape, const Request& request, size_t parts) {
  GroupedAggregation groups(shape, request, parts, SharersIn(request.execution));
  ReadInput(shape, request, [&](size_t driver, const Batch& rows) { groups.Update(driver, rows); });
  return groups.Finish(request.out);
}

bool AggregateByBucket(const AggregateShape& shape, const Request& request, uint32_t buckets) {
  Ensure(!shape.grouping.keys.empty(), "an aggregate by bucket has groups");
  return ForEachBucket(request, buckets, [&](const Request& run) {
    run.execution.Count(run.node, "BucketsAggregated", run.execution.bucket ? 1 : 0);
    return AggregateByThread(shape, run, buckets);
  });
}

// The rows are split by their groups' hash, and each partition has one table. Rows wait in memory
// while there is room, then go to the tables while those have room, and then spill.
bool AggregateByPartition(const AggregateShape& shape, const Request& request) {
  struct Partition {
    std::mutex mutex;
    std::optional<GroupedAggregation> groups;
  };
  std::vector<Partition> partitions(PartitionsFor(request.node.estimated_rows));
  request.execution.Count(request.node, "PartitionsAggregated", partitions.size());
  const PartitionedRows::Take update = [&](size_t p, const Batch& rows) {
    const std::lock_guard lock(partitions[p].mutex);
    if (!partitions[p].groups) {
      partitions[p].groups.emplace(shape, request, partitions.size(), ThreadCount());
    }
    partitions[p].groups->Update(0, rows);
    return true;
  };

  PartitionedRows input(partitions.size(), PhysicalsOf(shape.exprs));
  SpilledPartitions spilled(request, partitions.size());
  MemoryShare share(1);
  std::atomic<int64_t> held_bytes{0};
  std::atomic<bool> is_full{false};
  ReadInput(shape, request, [&](size_t /*driver*/, const Batch& rows) {
    const auto keys = std::span(rows.columns).first(shape.grouping.keys.size());
    if (is_full) return spilled.Add(rows, PartitionsOf(keys, partitions.size()));
    const int64_t balance = ThreadMemoryBalance();
    input.Add(rows, keys, update);
    held_bytes += ThreadMemoryBalance() - balance;
    const auto held = static_cast<size_t>(std::max<int64_t>(0, held_bytes));
    if (!share.Allows(held, held)) is_full = true;
  });
  spilled.Finish();

  const auto read = [&](size_t p, Receiver& out) {
    input.Read(p, update);
    for (const SpilledBlock& block : spilled[p]) update(p, spilled.file().Read(block));
    std::optional<GroupedAggregation>& groups = partitions[p].groups;
    ForwardingSink sink(out);
    const bool wants_more = !groups || groups->Finish(Pipeline(sink));
    groups.reset();
    return wants_more;
  };
  return request.out.Run({partitions.size(), [&] { return read; }});
}

// For functions whose states would hold all the values anyway.
bool AggregateMovedRows(const AggregateShape& shape, const Request& request) {
  GroupedAggregation groups(shape, request, 1, 1);
  FunctionSink sink =
      SinkFor([&](size_t driver, const Batch& rows) { groups.Update(driver, rows); });
  request.execution.peers->MoveGroups(
      request.node, 0, shape.grouping.keys.size(), PhysicalsOf(shape.exprs),
      [&](const Pipeline& out) {
        return request.execution.ProduceExprs(request.child(), shape.exprs, out);
      },
      Pipeline(sink));
  return groups.Finish(request.out);
}

// Each node aggregates its own rows. The states, and the distinct rows of each DistinctSet, then go
// to their groups' nodes.
bool AggregateMovedStates(const AggregateShape& shape, const Request& request) {
  const size_t keys = shape.grouping.keys.size();
  AggregateShape partial = shape;
  partial.grouping.exports_states = true;
  partial.grouping.outputs = Positions(0, keys);
  AggregateShape merging = shape;
  std::vector<Physical> states = shape.grouping.keys;
  for (Grouping::Input& input : merging.grouping.feeds[0]) {
    partial.grouping.outputs.push_back(keys + input.aggregate);
    const auto sample = MakeAccumulator(shape.grouping.calls[input.aggregate]);
    const std::vector<Column> forms = dynamic_cast<PortableAccumulator&>(*sample).Export(0, 0);
    input = {input.aggregate, Positions(states.size(), forms.size()), /*are_states=*/true};
    for (const Column& form : forms) states.push_back(form.physical());
  }

  GroupedAggregation merged(merging, request, 1, 1);
  {
    GroupedAggregation own(partial, request, 1, 1);
    ReadInput(shape, request, [&](size_t driver, const Batch& rows) { own.Update(driver, rows); });
    const bool has_states = !shape.grouping.feeds[0].empty() || shape.distinct_sets.empty();
    for (size_t feed = has_states ? 0 : 1; feed <= shape.distinct_sets.size(); ++feed) {
      FunctionSink sink = SinkFor(
          [&](size_t driver, const Batch& rows) { merged.table(feed).Update(driver, rows, 0); });
      request.execution.peers->MoveGroups(
          request.node, feed, keys,
          feed == 0 ? states : shape.distinct_sets[feed - 1].grouping.keys,
          [&](const Pipeline& out) { return own.table(feed).Finish(out); }, Pipeline(sink));
    }
  }
  return merged.Finish(request.out);
}

bool Aggregate(const AggregateOp& aggregate, const Request& request) {
  const AggregateShape shape(aggregate, request.wanted);
  if (aggregate.phases == AggregateOp::Phases::kByBucket) {
    return AggregateByBucket(shape, request, aggregate.buckets);
  }
  Ensure(request.execution.loop == nullptr, "an aggregate in a bucket loop is by bucket");
  if (const PlanPeers* const peers = request.execution.peers;
      peers != nullptr && peers->SplitsGroupsOf(request.node)) {
    const auto keeps_rows = [](const AggregateCall& call) {
      return !call.distinct && KeepsItsValues(call);
    };
    return std::ranges::any_of(shape.grouping.calls, keeps_rows)
               ? AggregateMovedRows(shape, request)
               : AggregateMovedStates(shape, request);
  }
  // With no groups there is nothing to split the rows by, and only one state per thread to merge.
  if (aggregate.phases == AggregateOp::Phases::kOne && !aggregate.groups.empty()) {
    return AggregateByPartition(shape, request);
  }
  return AggregateByThread(shape, request, 1);
}

}  // namespace

bool Produce(const AggregateOp& aggregate, const Request& request) {
  return BlameForMemory(kName, [&] { return Aggregate(aggregate, request); });
}

}  // namespace stele
