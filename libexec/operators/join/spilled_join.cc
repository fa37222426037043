#include "libexec/operators/join/spilled_join.h"

#include <algorithm>
#include <utility>

#include "libexec/operators/spill/holding_sink.h"
#include "libexec/pipeline/concatenate.h"
#include "libexec/pipeline/function_sink.h"
#include "libexec/plan/join_types.h"

namespace stele {
namespace {

// The index: slots, hashes, row lists and a copy of the keys.
constexpr size_t kTableBytesPerRow = 56;

size_t BytesToJoin(const SpilledBlock& block) {
  return 2 * block.flat_bytes + kTableBytesPerRow * block.rows;
}

// How many of the first blocks fit; at least one, if there is any.
size_t BlocksThatFit(std::span<const SpilledBlock> blocks, const Request& request) {
  const size_t share = FreeMemoryShare(SharersIn(request.execution));
  size_t bytes = 0;
  size_t rows = 0;
  size_t count = 0;
  for (; count < blocks.size(); ++count) {
    bytes += BytesToJoin(blocks[count]);
    rows += blocks[count].rows;
    if (count > 0 && (bytes > share || rows >= size_t{1} << 31)) break;
  }
  return count;
}

std::vector<HashJoinOp::Key> RoutingKeys(const HashJoinOp& join, const JoinShape& shape) {
  std::vector<HashJoinOp::Key> keys = join.keys;
  if (join.in_test == nullptr) return keys;
  std::ranges::copy(InTestKeys(join.in_test, shape.build_layout), std::back_inserter(keys));
  return keys;
}

}  // namespace

std::optional<Batch> HoldBuildRows(const JoinShape& shape, const Request& request,
                                   const ProduceRows& produce,
                                   const std::function<void(const Batch& rows)>& overflow) {
  HoldingSink sink(request.execution, kJoinName, kTableBytesPerRow,
                   [&](std::vector<HeldRows> parts) {
                     for (HeldRows& part : parts) overflow(std::exchange(part.rows, {}));
                   });
  produce(Pipeline(sink));
  return sink.Finish(PhysicalsOf(request.execution.ColumnExprs(shape.build_layout)));
}

struct SpilledJoin::Side {
  const SpilledPartitions& store;
  SpilledBlocks blocks = {};

  void Add(size_t partition) { std::ranges::copy(store[partition], std::back_inserter(blocks)); }
};

SpilledJoin::SpilledJoin(const HashJoinOp& join, const JoinShape& shape, const Request& request,
                         size_t level)
    : join_(join),
      shape_(shape),
      level_(level),
      keys_(RoutingKeys(join, shape)),
      fanout_(keys_.empty() ? 1 : SpillFanout()),
      build_(request, fanout_ + 1) {}

Array<uint32_t> SpilledJoin::PartsOf(const Batch& rows, ExprPtr HashJoinOp::Key::*side,
                                     const Layout& layout) const {
  if (keys_.empty()) return {rows.rows, 0};
  std::vector<ExprPtr> exprs;
  for (const HashJoinOp::Key& key : keys_) exprs.push_back(key.*side);
  const Batch keys = ExprEvaluator(exprs, layout).Evaluate(rows);
  Array<uint32_t> parts = SpillPartsOf(keys.columns, level_, fanout_);
  for (const Column& tested : std::span(keys.columns).subspan(join_.keys.size())) {
    for (size_t row = 0; row < rows.rows; ++row) {
      if (tested.IsNull(row)) parts[row] = static_cast<uint32_t>(fanout_);
    }
  }
  return parts;
}

void SpilledJoin::AddBuildRows(const Batch& rows) {
  build_.Add(rows, PartsOf(rows, &HashJoinOp::Key::right, shape_.build_layout));
}

bool SpilledJoin::Join(const ProduceRows& produce_probe_rows, const Request& request) const {
  SpilledPartitions probe(request, fanout_ + 1);
  FunctionSink sink([&](size_t /*driver*/, const Batch& rows) {
    probe.Add(rows, PartsOf(rows, &HashJoinOp::Key::left, shape_.probe_layout));
  });
  produce_probe_rows(Pipeline(sink));
  probe.Finish();

  Side all_build{build_};
  for (size_t p = 0; p <= fanout_; ++p) all_build.Add(p);
  const size_t all_rows = build_rows();
  for (size_t p = 0; p < fanout_; ++p) {
    Side build{build_, build_[p]};
    build.Add(fanout_);
    const bool shrank = RowsIn(build.blocks) <= all_rows / 10 * 9;
    if (!JoinPair(build, {probe, probe[p]}, shrank, request)) return false;
  }
  return probe[fanout_].empty() || JoinInParts(all_build, {probe, probe[fanout_]}, request);
}

bool SpilledJoin::JoinPair(const Side& build, const Side& probe, bool may_split,
                           const Request& request) const {
  if (probe.blocks.empty() && (build.blocks.empty() || !TracksBuildRows(join_.type))) return true;
  if (build.blocks.empty() && DropsUnmatchedLeftRows(join_.type)) return true;
  // Splitting writes and reads both sides, which costs more than reading one of them twice.
  if (!may_split || level_ + 1 == kMostSpillLevels ||
      2 * BlocksThatFit(build.blocks, request) >= build.blocks.size()) {
    return JoinInParts(build, probe, request);
  }
  SpilledJoin finer(join_, shape_, request, level_ + 1);
  FunctionSink sink([&](size_t /*driver*/, const Batch& rows) { finer.AddBuildRows(rows); });
  Pipeline(sink).Run(build.store.SourceOf(build.blocks));
  finer.FinishBuild();
  return finer.Join([&](const Pipeline& out) { out.Run(probe.store.SourceOf(probe.blocks)); },
                    request);
}

bool SpilledJoin::JoinInParts(const Side& build, const Side& probe, const Request& request) const {
  const bool carries_state =
      !DropsUnmatchedLeftRows(join_.type) || join_.type == JoinType::kLeftSemi;
  std::vector<Array<uint8_t>> states(probe.blocks.size());
  std::span<const SpilledBlock> rest = build.blocks;
  do {
    const auto part = rest.first(BlocksThatFit(rest, request));
    rest = rest.subspan(part.size());
    request.execution.Count(request.node, "SpilledHashTables", 1);
    const auto physicals = PhysicalsOf(request.execution.ColumnExprs(shape_.build_layout));
    const JoinTable table(join_, shape_,
                          part.empty() ? ConcatenateKeepingDictionaries({}, physicals)
                                       : build.store.file().Read(part),
                          {});
    const auto make_reader = [&]() -> Source::Reader {
      return [&, prober = std::shared_ptr<JoinProber>()](size_t b, Receiver& out) mutable {
        if (prober == nullptr) prober = table.NewProber(out);
        Array<uint8_t> state = std::move(states[b]);
        state.resize(probe.blocks[b].rows, 0);
        const bool wants_more =
            prober->PushToPart(probe.store.file().Read(probe.blocks[b]), state, rest.empty());
        if (!rest.empty() && carries_state) states[b] = std::move(state);
        return wants_more;
      };
    };
    if (!request.out.Run({probe.blocks.size(), make_reader}) ||
        !table.ProduceBuildRows(request.out)) {
      return false;
    }
  } while (!rest.empty());
  return true;
}

}  // namespace stele
