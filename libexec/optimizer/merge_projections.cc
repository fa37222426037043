#include <algorithm>
#include <unordered_set>
#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

// Merging stops at this depth of expression, so that a chain of views builds no deeper one.
constexpr size_t kMaxMergedDepth = 16;
constexpr size_t kMaxMergedNodes = 256;

bool IsSmall(const ExprPtr& expr, size_t depth, size_t& nodes) {
  if (depth > kMaxMergedDepth || ++nodes > kMaxMergedNodes) return false;
  return std::all_of(expr->args.begin(), expr->args.end(),
                     [&](const ExprPtr& arg) { return IsSmall(arg, depth + 1, nodes); });
}

// Computes the projection below the node within the node's own expressions.
void AbsorbInput(PlanNode& node) {
  PlanPtr& input = node.children[0];
  const auto* project = input->As<ProjectOp>();
  if (project == nullptr) return;
  for (const NamedExpr& entry : project->columns) {
    size_t nodes = 0;
    if (!IsSmall(entry.expr, 0, nodes) || IsVolatile(entry.expr)) return;
  }
  Substitute(node, SubstitutionOf(project->columns));
  input = std::move(input->children[0]);
}

// Lets each copy of a column give way to the original, here and, through `renames`, above.
void DropCopies(ProjectOp& project, ColumnMap& renames) {
  std::unordered_set<ColumnId> seen;
  std::vector<NamedExpr> kept;
  for (NamedExpr& entry : project.columns) {
    if (IsColumn(entry.expr) && !PassesThrough(entry)) {
      renames[entry.id] = entry.expr->column;
      entry.id = entry.expr->column;
    }
    if (seen.insert(entry.id).second) kept.push_back(std::move(entry));
  }
  project.columns = std::move(kept);
}

}  // namespace

void MergeProjections(QueryPlan& plan) {
  ColumnMap renames;
  RewriteBottomUp(plan, [&](PlanPtr& node) {
    RenameColumns(*node, renames);
    if (auto* shared = node->As<SharedScanOp>()) {
      for (ColumnId& id : shared->sources) id = Renamed(id, renames);
    } else if (node->As<AggregateOp>()) {
      AbsorbInput(*node);
    } else if (auto* project = node->As<ProjectOp>()) {
      AbsorbInput(*node);
      DropCopies(*project, renames);
      if (std::all_of(project->columns.begin(), project->columns.end(), PassesThrough)) {
        node = std::move(node->children[0]);
      }
    }
  });
  for (ColumnId& id : plan.output) id = Renamed(id, renames);
}

}  // namespace stele
