#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {

void LimitSorts(QueryPlan& plan) {
  RewriteBottomUp(plan, [](PlanPtr& node) {
    const auto* limit = node->As<LimitOp>();
    if (limit == nullptr || !limit->limit || !limit->per.empty()) return;
    PlanNode* input = node->children[0].get();
    while (input->As<ProjectOp>()) input = input->children[0].get();
    uint64_t wanted = 0;
    auto* sort = input->As<SortOp>();
    if (sort != nullptr && !__builtin_add_overflow(*limit->limit, limit->offset, &wanted)) {
      sort->limit = wanted;
    }
  });
}

}  // namespace stele
