#include <algorithm>
#include <limits>
#include <optional>

#include "libexec/operators/execution.h"
#include "libexec/operators/key_table.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/operators/spill/memory_share.h"
#include "libexec/pipeline/ordered_sink.h"

namespace stele {
namespace {

// Counts rows in input order, and keeps those numbered from `first` up to `end`.
class RowCounter {
 public:
  RowCounter(const LimitOp& limit, const Layout& layout, const Execution& execution)
      : first_(limit.offset), key_positions_(PositionsIn(layout, limit.per)) {
    if (!limit.limit || __builtin_add_overflow(first_, *limit.limit, &end_)) {
      end_ = std::numeric_limits<uint64_t>::max();
    }
    if (!limit.per.empty()) keys_.emplace(PhysicalsOf(execution.ColumnExprs(limit.per)));
  }

  bool done() const { return end_ == first_ || seen_ >= end_; }

  Batch Keep(const Batch& rows) {
    if (keys_)
      return BlameForMemory("LIMIT of a correlated subquery", [&] { return KeepPerKey(rows); });
    const uint64_t before = std::exchange(seen_, seen_ + rows.rows);
    const uint64_t from = std::clamp(first_, before, seen_);
    return rows.Slice(from - before, std::clamp(end_, from, seen_) - from);
  }

 private:
  Batch KeepPerKey(const Batch& rows) {
    Array<uint32_t> ids(rows.rows);
    keys_->Insert(PickColumns(rows, key_positions_).columns, ids.data());
    seen_per_key_.resize(keys_->size(), 0);
    Array<uint32_t> kept;
    for (uint32_t row = 0; row < rows.rows; ++row) {
      const uint64_t number = seen_per_key_[ids[row]]++;
      if (number >= first_ && number < end_) kept.push_back(row);
    }
    return rows.Gather(kept);
  }

  const uint64_t first_;
  uint64_t end_ = 0;
  uint64_t seen_ = 0;
  const std::vector<size_t> key_positions_;
  std::optional<KeyTable> keys_;
  Array<uint64_t> seen_per_key_;
};

}  // namespace

bool Produce(const LimitOp& limit, const Request& request) {
  Layout inputs = request.wanted;
  AddColumns(inputs, limit.per);
  RowCounter counter(limit, inputs, request.execution);
  if (counter.done()) return true;

  // What is kept flows on as a single morsel, while the child still runs on all threads.
  request.out.sink().BeginSource(1);
  Pipeline::Driver driver(request.out, 0);
  bool out_wants_more = true;
  PlanPeers* const peers = request.execution.peers;
  OrderedSink sink(
      [&](uint64_t /*position*/, const Batch& rows) {
        Batch kept = counter.Keep(rows);
        kept.columns.resize(request.wanted.size());
        if (kept.rows != 0) out_wants_more = driver.input().Push(std::move(kept));
        if (counter.done() && peers != nullptr) peers->Abandon(request.node);
        return out_wants_more && !counter.done();
      },
      /*concurrent=*/false);
  request.execution.Produce(request.child(), inputs, Pipeline(sink));
  return out_wants_more && driver.EndMorsel();
}

}  // namespace stele
