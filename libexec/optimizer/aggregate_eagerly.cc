#include <algorithm>
#include <utility>

#include "libexec/optimizer/estimator.h"
#include "libexec/optimizer/passes.h"

// Yan and Larson's eager aggregation. The input that holds all of the aggregates' arguments is
// first grouped by its columns that are needed above, and the aggregate then combines partial
// results.
namespace stele {
namespace {

// The partial groups must be this many times fewer than their rows.
constexpr double kLeastReduction = 4;
// The join must keep this share of the rows, or else a runtime filter does better.
constexpr double kLeastKeptShare = 0.5;

// The aggregate that combines a call's partial results; empty when there is none.
std::string_view Combiner(const AggregateCall& call) {
  const std::string_view name = FunctionName(call);
  if (call.distinct) return {};
  if (name == "count") return "sum";
  return name == "sum" || name == "min" || name == "max" ? name : std::string_view();
}

// Whether the aggregates can be computed in part on `columns`, which an outer join may pad.
bool CanSplit(const AggregateOp& aggregate, const ColumnSet& columns, bool padded) {
  const auto in_side = [&](ColumnId id) { return columns.Contains(id); };
  for (const auto& [id, call] : aggregate.aggregates) {
    if (Combiner(call).empty()) return false;
    for (const ExprPtr& arg : call.args) {
      if (!columns.ContainsAll(ColumnsIn(arg)) || (padded && !IsNullOnNulls(arg, in_side))) {
        return false;
      }
    }
  }
  return true;
}

class EagerAggregator {
 public:
  explicit EagerAggregator(QueryPlan& plan) : registry_(plan.columns), estimator_(plan) {}

  void Visit(PlanPtr& node) {
    estimator_.Estimate(*node);
    const auto* aggregate = node->As<AggregateOp>();
    if (aggregate == nullptr || aggregate->groups.empty() || HasVolatileExpr(*node)) return;
    const PlanNode& input = *node->children[0];
    const auto* join = input.As<JoinOp>();
    if (join == nullptr || HasVolatileExpr(input)) return;
    if (join->type != JoinType::kInner && join->type != JoinType::kLeft) return;

    ColumnSet needed = ReferencedColumns(input);
    for (const NamedExpr& group : aggregate->groups) needed.Add(ColumnsIn(group.expr));
    for (size_t side = 0; side < 2; ++side) {
      const ColumnSet columns = OutputSet(*input.children[side]);
      const ColumnSet keys = needed & columns;
      const bool padded = join->type == JoinType::kLeft && side == 1;
      if (!keys.empty() && CanSplit(*aggregate, columns, padded) && Pays(input, side, keys)) {
        return Split(node, side, keys, padded);
      }
    }
  }

 private:
  bool Pays(const PlanNode& join, size_t side, const ColumnSet& keys) {
    const double rows = join.children[side]->estimated_rows;
    std::vector<ExprPtr> exprs;
    for (ColumnId id : keys) exprs.push_back(ColumnRef(id, registry_));
    return join.estimated_rows >= rows * kLeastKeptShare &&
           estimator_.CountGroups(exprs, rows) * kLeastReduction <= rows;
  }

  void Split(PlanPtr& node, size_t side, const ColumnSet& keys, bool padded) {
    AggregateOp& aggregate = *node->As<AggregateOp>();
    PlanNode& join = *node->children[0];
    AggregateOp partial;
    ColumnMap renames;
    for (ColumnId id : keys) {
      renames[id] = AddColumnLike(id, registry_);
      partial.groups.push_back({renames[id], ColumnRef(id, registry_)});
    }

    ProjectOp results;
    for (const NamedExpr& group : aggregate.groups) {
      results.columns.push_back({group.id, ColumnRef(group.id, registry_)});
    }
    for (auto& [id, call] : aggregate.aggregates) {
      partial.aggregates.push_back({AddColumnLike(id, registry_), call});
      ExprPtr part = ColumnRef(partial.aggregates.back().id, registry_);
      if (padded && FunctionName(call) == "count") {
        // A padded row counts once for COUNT(*), and not at all for the COUNT of a value.
        part = MakeIfNull(part, MakeConstant(Value::Integer(call.args.empty() ? 1 : 0), call.type));
      }
      call = MakeAggregate(Combiner(call), {part}, false);
      const ColumnId result = std::exchange(id, registry_.Add(registry_[id].name, call.type));
      results.columns.push_back(
          {result, MakeCast(ColumnRef(id, registry_), registry_[result].type)});
    }

    RenameColumns(join, renames);
    RenameColumns(*node, renames);
    join.children[side] = MakePlan(std::move(partial), std::move(join.children[side]));
    join.estimated_rows = 0;
    estimator_.Estimate(*join.children[side]);
    estimator_.Estimate(join);
    estimator_.Estimate(*node);
    node = MakePlan(std::move(results), std::move(node));
    estimator_.Estimate(*node);
  }

  ColumnRegistry& registry_;
  Estimator estimator_;
};

}  // namespace

void AggregateEagerly(QueryPlan& plan) {
  EagerAggregator aggregator(plan);
  RewriteBottomUp(plan, [&](PlanPtr& node) { aggregator.Visit(node); });
}

}  // namespace stele
