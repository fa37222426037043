// The join strategies. They differ in how rows reach a JoinTable, which does the matching.

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "libexec/operators/bucket_loop.h"
#include "libexec/operators/join/join_filters.h"
#include "libexec/operators/join/spilled_join.h"
#include "libexec/operators/partitioned_rows.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/operators/spill/memory_share.h"
#include "libexec/plan/join_types.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/threads.h"
#include "libstore/table/bucket_hash.h"

namespace stele {
namespace {

ProduceRows RightSide(const JoinShape& shape, const Request& request) {
  return [&](const Pipeline& out) {
    request.execution.Produce(request.child(1), shape.build_layout, out);
  };
}

// Right rows, in memory or else spilled.
struct BuildInput {
  std::optional<Batch> rows;
  std::unique_ptr<SpilledJoin> spilled = nullptr;
};

BuildInput CollectBuildRows(const HashJoinOp& join, const JoinShape& shape, const Request& request,
                            const ProduceRows& produce) {
  BuildInput input;
  std::once_flag first_spill;
  input.rows = HoldBuildRows(shape, request, produce, [&](const Batch& rows) {
    std::call_once(first_spill,
                   [&] { input.spilled = std::make_unique<SpilledJoin>(join, shape, request); });
    input.spilled->AddBuildRows(rows);
  });
  if (input.spilled != nullptr) input.spilled->FinishBuild();
  return input;
}

BuildInput CollectRightSide(const HashJoinOp& join, const JoinShape& shape,
                            const Request& request) {
  BuildInput input = CollectBuildRows(join, shape, request, RightSide(shape, request));
  request.execution.Count(request.node, "BuildRows",
                          input.rows ? input.rows->rows : input.spilled->build_rows());
  return input;
}

std::vector<ExprPtr> SpreadKeys(const HashJoinOp& join, ExprPtr HashJoinOp::Key::*side) {
  std::vector<ExprPtr> keys;
  for (const size_t key : join.spread_keys) keys.push_back(join.keys[key].*side);
  return keys;
}

// Writes each row's part, given the values of its spread keys.
using AssignParts = std::function<void(const Batch& keys, uint32_t* parts)>;

RowGroups RouteBuildRows(const HashJoinOp& join, const JoinShape& shape, const Batch& rows,
                         size_t parts, const AssignParts& assign) {
  constexpr size_t kTaskRows = 4 * kBatchRows;
  const std::vector<ExprPtr> keys = SpreadKeys(join, &HashJoinOp::Key::right);
  Array<uint32_t> part_of_row(rows.rows, 0);
  ParallelFor(parts == 1 ? 0 : (rows.rows + kTaskRows - 1) / kTaskRows, [&](size_t task) {
    ThrowIfCancelled();
    const size_t first = task * kTaskRows;
    const Batch some = rows.Slice(first, std::min(kTaskRows, rows.rows - first));
    assign(ExprEvaluator(keys, shape.build_layout).Evaluate(some), part_of_row.data() + first);
  });
  return GroupRows(part_of_row, parts);
}

// Runs the left side into `out`, while its scans can use `filters`, which may be null.
bool ProduceProbeRows(const HashJoinOp& join, const JoinShape& shape, JoinFilters* filters,
                      const Request& request, const Pipeline& out) {
  Execution& execution = request.execution;
  if (filters != nullptr) execution.join_filters[*join.filter_id] = filters;
  const bool wants_more = execution.Produce(request.child(0), shape.probe_layout, out);
  if (filters != nullptr) execution.join_filters.erase(*join.filter_id);
  return wants_more;
}

// A spilled join has no runtime filters.
bool JoinSpilled(const HashJoinOp& join, const JoinShape& shape, const SpilledJoin& spilled,
                 const Request& request) {
  return spilled.Join(
      [&](const Pipeline& out) { ProduceProbeRows(join, shape, nullptr, request, out); }, request);
}

// All the right rows that the left side can match: in one table with its runtime filters, if they
// fit.
class WholeBuild {
 public:
  WholeBuild(const HashJoinOp& join, const JoinShape& shape, BuildInput input, BuildSplit split,
             const Request& request)
      : join_(join), shape_(shape), spilled_(std::move(input.spilled)) {
    if (!input.rows) return;
    table_.emplace(join, shape, std::move(*input.rows), split);
    if (!join.filter_id) return;
    const BuildSide& build = table_->build();
    filters_ = std::make_unique<JoinFilters>(request, std::vector{build.keys()}, split,
                                             build.index().bitmap());
  }

  bool Join(const Request& request) const {
    if (!table_) return JoinSpilled(join_, shape_, *spilled_, request);
    const Pipeline probing =
        request.out.Behind([&](Receiver& next) { return table_->NewProber(next); });
    return ((!table_->needs_probe_rows() && MaySkip(request.execution, request.child(0))) ||
            ProduceProbeRows(join_, shape_, filters_.get(), request, probing)) &&
           table_->ProduceBuildRows(request.out);
  }

 private:
  const HashJoinOp& join_;
  const JoinShape& shape_;
  const std::unique_ptr<SpilledJoin> spilled_;
  std::optional<JoinTable> table_;
  std::unique_ptr<JoinFilters> filters_;
};

// Broadcast and replicated: every thread, and every bucket of a loop, probes one table.
bool JoinWithSharedTable(const HashJoinOp& join, const Request& request) {
  struct Shared {
    Shared(const HashJoinOp& op, const Request& first)
        : shape(op, first), build(op, shape, CollectRightSide(op, shape, first), {}, first) {
      first.execution.Count(first.node, "SharedHashTables", 1);
    }
    const JoinShape shape;
    const WholeBuild build;
  };
  Ensure(request.execution.loop == nullptr || !TracksBuildRows(join.type),
         "a broadcast join in a bucket loop outputs no rows of the right side alone");
  return OncePerLoop(request, [&] { return std::make_shared<Shared>(join, request); })
      ->build.Join(request);
}

bool JoinBucket(const HashJoinOp& join, const JoinShape& shape, BuildInput build_rows,
                const Request& request) {
  request.execution.Count(request.node, "BucketsJoined", 1);
  const BuildSplit split{join.buckets, BucketedTableOf(request.node).live_rows() / join.buckets};
  return WholeBuild(join, shape, std::move(build_rows), split, request).Join(request);
}

bool JoinColocated(const HashJoinOp& join, const Request& request) {
  const auto shape =
      OncePerLoop(request, [&] { return std::make_shared<JoinShape>(join, request); });
  BuildInput rows = CollectRightSide(join, *shape, request);
  if (!IsRehearsal(request.execution)) return JoinBucket(join, *shape, std::move(rows), request);
  return ProduceProbeRows(join, *shape, nullptr, request, request.out);
}

// A bucket shuffle's right side, routed as the left side's table routes its own rows.
struct RoutedBuild {
  RoutedBuild(const HashJoinOp& join, const Request& request)
      : shape(join, request), spilled(request, join.buckets) {
    const TableSchema& schema = BucketedTableOf(request.node).schema();
    const AssignParts assign = [&](const Batch& keys, uint32_t* buckets) {
      Ensure(std::ranges::equal(keys.columns, schema.bucket_columns, {}, &Column::physical,
                                [&](size_t c) { return schema.columns[c].type.physical(); }),
             "a bucket shuffle's keys are in the form of the bucket columns");
      std::ranges::copy(AssignBuckets(schema, keys.columns, join.buckets), buckets);
    };
    const std::vector<ExprPtr> keys = SpreadKeys(join, &HashJoinOp::Key::right);
    rows = HoldBuildRows(shape, request, RightSide(shape, request), [&](const Batch& some) {
      Array<uint32_t> buckets(some.rows);
      assign(ExprEvaluator(keys, shape.build_layout).Evaluate(some), buckets.data());
      spilled.Add(some, buckets);
    });
    spilled.Finish();
    if (rows) by_bucket = RouteBuildRows(join, shape, *rows, join.buckets, assign);
    for (const char* counter : {"BuildRows", "RowsRouted"}) {
      request.execution.Count(request.node, counter, rows ? rows->rows : spilled.rows());
    }
  }

  BuildInput OfBucket(const HashJoinOp& join, uint32_t bucket, const Request& request) const {
    if (rows) return {rows->Gather(by_bucket[bucket])};
    return CollectBuildRows(join, shape, request, [&](const Pipeline& out) {
      out.Run(spilled.SourceOf(spilled[bucket]));
    });
  }

  const JoinShape shape;
  SpilledPartitions spilled;  // By bucket, when there are no `rows`.
  std::optional<Batch> rows;
  RowGroups by_bucket;
};

bool JoinRouted(const HashJoinOp& join, const Request& request) {
  const auto routed =
      OncePerLoop(request, [&] { return std::make_shared<RoutedBuild>(join, request); });
  const JoinShape& shape = routed->shape;
  const std::optional<Batch>& rows = routed->rows;
  if (rows && rows->rows == 0 && DropsUnmatchedLeftRows(join.type) &&
      MaySkip(request.execution, request.child(0))) {
    return true;
  }
  if (const std::optional<uint32_t> bucket = request.execution.bucket) {
    return JoinBucket(join, shape, routed->OfBucket(join, *bucket, request), request);
  }
  // Scans that run once for all buckets are filtered by all the keys.
  std::unique_ptr<JoinFilters> filters;
  if (join.filter_id && rows) {
    std::vector<ExprPtr> keys;
    for (const HashJoinOp::Key& key : join.keys) keys.push_back(key.right);
    filters = std::make_unique<JoinFilters>(
        request, std::vector{ExprEvaluator(keys, shape.build_layout).Evaluate(*rows)}, BuildSplit(),
        nullptr);
  }
  return ProduceProbeRows(join, shape, filters.get(), request, request.out);
}

using JoinTables = std::vector<std::unique_ptr<JoinTable>>;

JoinTables BuildPartitions(const HashJoinOp& join, const JoinShape& shape, const Batch& rows,
                           const Request& request) {
  JoinTables tables(PartitionsFor(static_cast<double>(rows.rows)));
  const AssignParts assign = [&](const Batch& keys, uint32_t* partitions) {
    std::ranges::copy(PartitionsOf(keys.columns, tables.size()), partitions);
  };
  const RowGroups by_partition = RouteBuildRows(join, shape, rows, tables.size(), assign);
  ParallelFor(tables.size(), [&](size_t p) {
    ThrowIfCancelled();
    tables[p] = std::make_unique<JoinTable>(join, shape, rows.Gather(by_partition[p]),
                                            BuildSplit{tables.size()});
  });
  request.execution.Count(request.node, "PartitionsJoined", tables.size());
  return tables;
}

// Sets a shuffle's left rows aside by partition. Those for which there is no room probe at once.
class ProbeShuffler final : public Receiver {
 public:
  ProbeShuffler(const HashJoinOp& join, const JoinShape& shape, const JoinTables& tables,
                PartitionedRows& held, Receiver& next)
      : keys_(SpreadKeys(join, &HashJoinOp::Key::left), shape.probe_layout),
        tables_(tables),
        held_(held),
        probers_(tables.size()),
        next_(next) {}

  bool Push(Batch rows) override {
    return held_.Add(rows, keys_.Evaluate(rows).columns, [&](size_t p, Batch part) {
      if (probers_[p] == nullptr) probers_[p] = tables_[p]->NewProber(next_);
      return probers_[p]->Push(std::move(part));
    });
  }

 private:
  ExprEvaluator keys_;
  const JoinTables& tables_;
  PartitionedRows& held_;
  std::vector<std::unique_ptr<Receiver>> probers_;
  Receiver& next_;
};

std::unique_ptr<JoinFilters> MergeFilters(const JoinTables& tables, const Request& request) {
  std::vector<Batch> keys;
  for (const auto& table : tables) keys.push_back(table->build().keys());
  return std::make_unique<JoinFilters>(request, std::move(keys), BuildSplit(), nullptr);
}

bool JoinShuffled(const HashJoinOp& join, const Request& request) {
  Execution& execution = request.execution;
  Ensure(execution.loop == nullptr && !join.spread_keys.empty(),
         "a shuffle join has keys, and is in no bucket loop");
  const JoinShape shape(join, request);
  BuildInput input = CollectRightSide(join, shape, request);
  if (!input.rows) return JoinSpilled(join, shape, *input.spilled, request);
  JoinTables tables = BuildPartitions(join, shape, *input.rows, request);
  input.rows.reset();
  PartitionedRows held(tables.size(), PhysicalsOf(execution.ColumnExprs(shape.probe_layout)));
  if (std::ranges::any_of(tables, &JoinTable::needs_probe_rows) ||
      !MaySkip(execution, request.child(0))) {
    const auto filters = join.filter_id ? MergeFilters(tables, request) : nullptr;
    const Pipeline shuffling = request.out.Behind([&](Receiver& next) {
      return std::make_unique<ProbeShuffler>(join, shape, tables, held, next);
    });
    if (!ProduceProbeRows(join, shape, filters.get(), request, shuffling)) return false;
  }
  const auto read = [&](size_t p, Receiver& out) {
    const std::unique_ptr<JoinTable> table = std::move(tables[p]);
    const std::unique_ptr<Receiver> prober = table->NewProber(out);
    ForwardingSink sink(out);
    return held.Read(p, [&](size_t /*p*/, Batch rows) { return prober->Push(std::move(rows)); }) &&
           table->ProduceBuildRows(Pipeline(sink));
  };
  return request.out.Run({tables.size(), [&] { return read; }});
}

bool JoinByStrategy(const HashJoinOp& join, const Request& request) {
  switch (join.strategy) {
    case JoinStrategy::kShuffle:
      return JoinShuffled(join, request);
    case JoinStrategy::kBucketShuffle:
      return ForEachBucket(request, join.buckets,
                           [&](const Request& run) { return JoinRouted(join, run); });
    case JoinStrategy::kColocate:
      return ForEachBucket(request, join.buckets,
                           [&](const Request& run) { return JoinColocated(join, run); });
    case JoinStrategy::kBroadcast:
    case JoinStrategy::kReplicated:
      break;
  }
  return JoinWithSharedTable(join, request);
}

}  // namespace

bool Produce(const HashJoinOp& join, const Request& request) {
  return BlameForMemory(kJoinName, [&] { return JoinByStrategy(join, request); });
}

}  // namespace stele
