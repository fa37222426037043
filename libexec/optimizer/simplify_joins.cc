#include <algorithm>
#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/properties.h"

namespace stele {
namespace {

// Whether some condition is `column` itself or, with `kind`, that operator applied to it.
bool Requires(const Conditions& conditions, ExprKind kind, ColumnId column) {
  return std::any_of(conditions.begin(), conditions.end(), [&](const ExprPtr& condition) {
    if (condition->kind != kind) return false;
    const ExprPtr& operand = kind == ExprKind::kColumn ? condition : condition->args[0];
    return IsColumn(operand) && operand->column == column;
  });
}

// The conditions over a node's output, restated over its input where that is possible.
Conditions Through(const std::vector<NamedExpr>& definitions, const Conditions& conditions) {
  if (conditions.empty()) return {};
  Conditions restated = Substitute(conditions, SubstitutionOf(definitions));
  std::erase_if(restated, IsVolatile);
  return restated;
}

class JoinSimplifier {
 public:
  explicit JoinSimplifier(ColumnRegistry& registry) : registry_(registry) {}

  // A row of `node` for which some condition of `above` is not TRUE has no effect on the result.
  void Simplify(PlanPtr& node, Conditions above) {
    if (node->As<JoinOp>()) return SimplifyJoin(node, std::move(above));
    if (const auto* filter = node->As<FilterOp>()) {
      above.insert(above.end(), filter->conditions.begin(), filter->conditions.end());
    } else if (const auto* project = node->As<ProjectOp>()) {
      above = Through(project->columns, above);
    } else if (const auto* aggregate = node->As<AggregateOp>()) {
      above = Through(aggregate->groups, above);
    } else if (!node->As<SortOp>()) {
      above.clear();
    }
    for (PlanPtr& child : node->children) Simplify(child, above);
  }

 private:
  void SimplifyJoin(PlanPtr& node, Conditions above) {
    JoinOp& join = *node->As<JoinOp>();
    std::vector<NamedExpr> constants;
    if (join.type == JoinType::kMark) constants = SimplifyMark(join, above);
    if (join.type == JoinType::kFull) SimplifyFull(*node, above);
    if (join.type == JoinType::kLeft) constants = SimplifyLeft(*node, above);

    Conditions for_right;
    if (join.type == JoinType::kInner || join.type == JoinType::kLeftSemi) {
      above.insert(above.end(), join.conditions.begin(), join.conditions.end());
      for_right = join.type == JoinType::kInner ? above : join.conditions;
    } else if (join.type == JoinType::kFull) {
      above.clear();
    } else {
      for_right = join.conditions;
    }
    Simplify(node->children[0], std::move(above));
    Simplify(node->children[1], std::move(for_right));
    node = AddColumns(std::move(node), std::move(constants), registry_);
  }

  // These two return the columns that the new join no longer outputs, which are constant.
  static std::vector<NamedExpr> SimplifyMark(JoinOp& join, const Conditions& above) {
    if (Requires(above, ExprKind::kColumn, join.mark)) {
      if (join.in_test) AddConjuncts(std::exchange(join.in_test, nullptr), join.conditions);
      join.type = JoinType::kLeftSemi;
    } else if (!join.in_test && Requires(above, ExprKind::kNot, join.mark)) {
      join.type = JoinType::kLeftAnti;
    } else {
      return {};
    }
    return {{join.mark, MakeBoolean(join.type == JoinType::kLeftSemi)}};
  }

  std::vector<NamedExpr> SimplifyLeft(PlanNode& node, const Conditions& above) {
    JoinOp& join = *node.As<JoinOp>();
    PlanNode& right = *node.children[1];
    const ColumnSet padded = OutputSet(right);
    if (RejectsNullsOf(above, padded)) {
      join.type = JoinType::kInner;
      return {};
    }
    const auto shows_padding = [&](ColumnId id) {
      return Requires(above, ExprKind::kIsNull, id) &&
             (RejectsNullsOf(join.conditions, {id}) ||
              !MayBeNullAbove(right, ColumnRef(id, registry_)));
    };
    if (std::none_of(padded.begin(), padded.end(), shows_padding)) return {};
    join.type = JoinType::kLeftAnti;
    RenameColumns(node, RenewColumns(right, registry_));
    std::vector<NamedExpr> nulls;
    for (ColumnId id : padded) nulls.push_back({id, MakeNull(registry_[id].type)});
    return nulls;
  }

  static void SimplifyFull(PlanNode& node, const Conditions& above) {
    if (!RejectsNullsOf(above, OutputSet(*node.children[0]))) {
      if (!RejectsNullsOf(above, OutputSet(*node.children[1]))) return;
      SwapSides(node);
    }
    node.As<JoinOp>()->type = JoinType::kLeft;
  }

  ColumnRegistry& registry_;
};

}  // namespace

void SimplifyJoins(QueryPlan& plan) {
  ForEachRoot(plan, [&](PlanPtr& root) { JoinSimplifier(plan.columns).Simplify(root, {}); });
}

}  // namespace stele
