#include "libexec/optimizer/cost.h"
#include "libexec/optimizer/estimator.h"
#include "libexec/optimizer/passes.h"

namespace stele {

void ChooseBuildSides(QueryPlan& plan) {
  Estimator estimator(plan);
  RewriteBottomUp(plan, [&](PlanPtr& node) {
    estimator.Estimate(*node);
    const auto* join = node->As<JoinOp>();
    if (join == nullptr) return;
    const PlanNode& left = *node->children[0];
    const PlanNode& right = *node->children[1];
    const MatchEstimate matches = estimator.EstimateMatches(*join, right);
    const double pairs = join->type == JoinType::kInner
                             ? node->estimated_rows
                             : left.estimated_rows * right.estimated_rows * matches.selectivity;
    const JoinSizes sizes{{left.estimated_rows, estimator.RowBytes(left)},
                          {right.estimated_rows, estimator.RowBytes(right)},
                          pairs,
                          matches.has_keys};
    if (CheapestJoin(join->type, sizes).build_left) SwapSides(*node);
  });
}

}  // namespace stele
