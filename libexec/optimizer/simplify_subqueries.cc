#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/properties.h"

namespace stele {
namespace {

// A term of an IN test that is never NULL selects matches just as a join condition does.
void MoveTwoValuedTests(PlanNode& node, JoinOp& join) {
  Conditions terms = Conjuncts(join.in_test);
  for (ExprPtr& term :
       Extract(terms, [&](const ExprPtr& test) { return !MayBeNullWithin(node, test); })) {
    join.conditions.push_back(std::move(term));
  }
  join.in_test = terms.empty() ? nullptr : MakeAnd(std::move(terms));
}

}  // namespace

void SimplifySubqueries(QueryPlan& plan) {
  RewriteBottomUp(plan, [](PlanPtr& node) {
    auto* join = node->As<JoinOp>();
    if (join == nullptr) return;
    if (join->type == JoinType::kSingle && MatchesAtMostOnce(*node)) join->type = JoinType::kLeft;
    if (join->in_test) MoveTwoValuedTests(*node, *join);
    if (!OutputsRight(join->type) && !join->in_test && join->conditions.empty()) {
      node->children[1] = MakePlan(LimitOp{1, 0, {}}, std::move(node->children[1]));
    }
  });
}

}  // namespace stele
