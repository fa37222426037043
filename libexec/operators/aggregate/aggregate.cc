#include <algorithm>
#include <deque>
#include <numeric>

#include "libexec/expr/expr_tree.h"
#include "libexec/operators/aggregate/grouped_states.h"
#include "libexec/operators/execution.h"

namespace stele {
namespace {

class FunctionSink final : public Sink {
 public:
  using Consumer = std::function<void(size_t driver, const Batch& rows)>;

  explicit FunctionSink(Consumer consumer) : consumer_(std::move(consumer)) {}
  bool Consume(Origin origin, Batch rows) override {
    consumer_(origin.driver, rows);
    return true;
  }

 private:
  Consumer consumer_;
};

std::vector<size_t> Positions(size_t first, size_t count) {
  std::vector<size_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

// The DISTINCT aggregates over one list of arguments. Rows are first grouped by the keys and those
// arguments together; what remains then updates the aggregates as any input would.
struct DistinctSet {
  DistinctSet(std::vector<size_t> input_positions, std::vector<Physical> physicals)
      : positions(std::move(input_positions)), rows(std::move(physicals), {}) {}

  std::vector<size_t> positions;  // Of the keys and the arguments, in the operator's input.
  GroupedStates rows;
  std::vector<GroupedStates::Input> inputs;
};

class GroupedAggregation {
 public:
  GroupedAggregation(const AggregateOp& aggregate, const Layout& wanted)
      : key_positions_(Positions(0, aggregate.groups.size())) {
    for (const NamedExpr& group : aggregate.groups) {
      layout_.push_back(group.id);
      exprs_.push_back(group.expr);
    }
    for (const auto& [id, call] : aggregate.aggregates) {
      if (Contains(wanted, id)) AddCall(id, call);
    }
  }

  bool Run(const Request& request) {
    GroupedStates states(PhysicalsOf(std::span(exprs_).first(key_positions_.size())), calls_);
    FunctionSink input_sink([&](size_t driver, const Batch& rows) {
      if (!inputs_.empty() || distinct_sets_.empty())
        states.Update(driver, rows, key_positions_, inputs_);
      for (DistinctSet& set : distinct_sets_) set.rows.Update(driver, rows, set.positions, {});
    });
    request.execution.ProduceExprs(request.child(), exprs_, Pipeline(input_sink));

    for (; !distinct_sets_.empty(); distinct_sets_.pop_front()) {
      DistinctSet& set = distinct_sets_.front();
      FunctionSink sink([&](size_t driver, const Batch& rows) {
        states.Update(driver, rows, key_positions_, set.inputs);
      });
      Pipeline(sink).Run(set.rows.Finish(Positions(0, set.positions.size())));
    }
    return request.out.Run(states.Finish(PositionsIn(layout_, request.wanted)));
  }

 private:
  void AddCall(ColumnId id, const AggregateCall& call) {
    GroupedStates::Input input{calls_.size(), {}};
    for (const ExprPtr& arg : call.args) input.positions.push_back(PositionOf(arg));
    layout_.push_back(id);
    calls_.push_back(call);
    if (!call.distinct) {
      inputs_.push_back(std::move(input));
      return;
    }
    std::vector<size_t> positions = key_positions_;
    positions.insert(positions.end(), input.positions.begin(), input.positions.end());
    auto set = std::ranges::find(distinct_sets_, positions, &DistinctSet::positions);
    if (set == distinct_sets_.end()) {
      std::vector<Physical> physicals;
      for (const size_t position : positions)
        physicals.push_back(exprs_[position]->type.physical());
      distinct_sets_.emplace_back(std::move(positions), std::move(physicals));
      set = distinct_sets_.end() - 1;
    }
    set->inputs.push_back({input.aggregate, Positions(key_positions_.size(), call.args.size())});
  }

  size_t PositionOf(const ExprPtr& expr) {
    const auto same =
        std::ranges::find_if(exprs_, [&](const ExprPtr& known) { return SameExpr(known, expr); });
    if (same != exprs_.end()) return static_cast<size_t>(same - exprs_.begin());
    exprs_.push_back(expr);
    return exprs_.size() - 1;
  }

  const std::vector<size_t> key_positions_;
  std::vector<ExprPtr> exprs_;  // The input: the keys, then the arguments.
  Layout layout_;               // The output: the keys, then the calls.
  std::vector<AggregateCall> calls_;
  std::vector<GroupedStates::Input> inputs_;  // Of the calls that are not DISTINCT.
  std::deque<DistinctSet> distinct_sets_;
};

}  // namespace

bool Produce(const AggregateOp& aggregate, const Request& request) {
  return GroupedAggregation(aggregate, request.wanted).Run(request);
}

}  // namespace stele
