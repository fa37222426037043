#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/push_filters.h"

namespace stele {
namespace {

// The outputs of the inputs of a run of joins.
void CollectInputs(const PlanNode& node, std::vector<ColumnSet>& inputs) {
  const auto* join = node.As<JoinOp>();
  if (join == nullptr) return inputs.push_back(OutputSet(node));
  CollectInputs(*node.children[0], inputs);
  if (OutputsRight(join->type)) CollectInputs(*node.children[1], inputs);
}

// What (a1 AND b1) OR (a2 AND b2) implies for a's columns: a1 OR a2. Null when nothing follows.
ExprPtr Implied(const ExprPtr& disjunction, const ColumnSet& columns) {
  std::vector<ExprPtr> branches;
  for (const ExprPtr& branch : disjunction->args) {
    Conditions terms = Conjuncts(branch);
    std::erase_if(terms,
                  [&](const ExprPtr& term) { return !columns.ContainsAll(ColumnsIn(term)); });
    if (terms.empty()) return nullptr;
    branches.push_back(MakeAnd(std::move(terms)));
  }
  return MakeOrMergingLists(std::move(branches));
}

void FilterSide(PlanPtr& side, const Conditions& disjunctions, const ColumnRegistry& registry) {
  std::vector<ColumnSet> inputs;
  CollectInputs(*side, inputs);
  Conditions derived;
  for (const ExprPtr& disjunction : disjunctions) {
    for (const ColumnSet& columns : inputs) {
      if (const ExprPtr implied = Implied(disjunction, columns)) AddConjuncts(implied, derived);
    }
  }
  if (!derived.empty()) side = PushConditions(std::move(side), std::move(derived), registry);
}

}  // namespace

void DeriveFilters(QueryPlan& plan) {
  RewriteBottomUp(plan, [&](PlanPtr& node) {
    const auto* join = node->As<JoinOp>();
    if (join == nullptr || join->type == JoinType::kFull) return;
    Conditions disjunctions = join->conditions;
    std::erase_if(disjunctions, [](const ExprPtr& condition) {
      return condition->kind != ExprKind::kOr || IsVolatile(condition);
    });
    if (disjunctions.empty()) return;
    if (join->type == JoinType::kInner || join->type == JoinType::kLeftSemi) {
      FilterSide(node->children[0], disjunctions, plan.columns);
    }
    FilterSide(node->children[1], disjunctions, plan.columns);
  });
}

}  // namespace stele
