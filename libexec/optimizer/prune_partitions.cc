#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"
#include "libexec/plan/scan_conditions.h"
#include "libstore/table/table_partitions.h"

namespace stele {

void PruneScannedPartitions(QueryPlan& plan) {
  RewriteBottomUp(plan, [](PlanPtr& node) {
    auto* const scan = node->As<ScanOp>();
    if (scan == nullptr || scan->table->schema().partitioning.columns.empty()) return;
    scan->table = PrunePartitions(scan->table, SplitConditions(*scan).spec);
  });
}

}  // namespace stele
