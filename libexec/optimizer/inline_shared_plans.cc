#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

// Scanning again costs no more than reading stored rows, and lets each reader push its own filters.
bool IsMereScan(const PlanNode& node) {
  if (HasVolatileExpr(node)) return false;
  if (node.As<FilterOp>() || node.As<ProjectOp>()) return IsMereScan(*node.children[0]);
  return node.As<ScanOp>() != nullptr;
}

}  // namespace

void InlineSharedPlans(QueryPlan& plan) {
  std::unordered_map<const SharedPlan*, size_t> readers;
  RewriteBottomUp(plan, [&](PlanPtr& node) {
    if (const auto* scan = node->As<SharedScanOp>()) ++readers[scan->plan.get()];
  });
  if (readers.empty()) return;

  RewriteBottomUp(plan, [&](PlanPtr& node) {
    const auto* scan = node->As<SharedScanOp>();
    if (scan == nullptr) return;
    ColumnMap renames;
    PlanPtr body;
    if (readers.at(scan->plan.get()) == 1) {
      body = std::move(scan->plan->root);
    } else if (IsMereScan(*scan->plan->root)) {
      body = ClonePlan(*scan->plan->root, plan.columns, renames);
    } else {
      return;
    }
    ProjectOp project;
    for (size_t i = 0; i < scan->columns.size(); ++i) {
      project.columns.push_back(
          {scan->columns[i], ColumnRef(Renamed(scan->sources[i], renames), plan.columns)});
    }
    node = MakePlan(std::move(project), std::move(body));
  });
}

}  // namespace stele
