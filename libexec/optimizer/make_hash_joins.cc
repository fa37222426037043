#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {

void MakeHashJoins(QueryPlan& plan) {
  RewriteBottomUp(plan, [](PlanPtr& node) {
    const auto* join = node->As<JoinOp>();
    if (join == nullptr) return;
    HashJoinOp hash_join;
    hash_join.type = join->type;
    hash_join.mark = join->mark;
    hash_join.in_test = join->in_test;
    const ColumnSet right = OutputSet(*node->children[1]);
    for (const ExprPtr& condition : join->conditions) {
      auto key = SplitEquality(condition, right);
      if (key && key->left->kind != ExprKind::kConstant) {
        hash_join.keys.push_back(std::move(*key));
      } else {
        AddConjuncts(condition, hash_join.residual);
      }
    }
    node->op = std::move(hash_join);
  });
}

}  // namespace stele
