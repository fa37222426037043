#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "libexec/plan/column_set.h"
#include "libexec/plan/plan.h"

// Inspecting and rewriting plans. "Tree" means a node and all below it, short of shared plans.
namespace stele {

// Whether a join of this type passes on that side's columns.
constexpr bool OutputsLeft(JoinType type) {
  return type != JoinType::kRightSemi && type != JoinType::kRightAnti;
}
constexpr bool OutputsRight(JoinType type) {
  return type != JoinType::kLeftSemi && type != JoinType::kLeftAnti && type != JoinType::kMark;
}

// Whether the entry hands on an input column under its own id.
inline bool PassesThrough(const NamedExpr& entry) {
  return entry.expr->kind == ExprKind::kColumn && entry.expr->column == entry.id;
}

// Visits the node's own expressions; the first may replace them.
void RewriteExprs(PlanNode& node, const std::function<void(ExprPtr&)>& visit);
void ForEachExpr(const PlanNode& node, const std::function<void(const ExprPtr&)>& visit);

// Visits the tree's nodes, children first and left before right.
void ForEachNode(PlanNode& tree, const std::function<void(PlanNode&)>& visit);

// The ids that the node itself introduces.
std::vector<ColumnId> DefinedColumns(const PlanNode& node);
// The ids that the node itself reads. A SharedScanOp's sources are not among them.
ColumnSet ReferencedColumns(const PlanNode& node);
// The ids that the tree reads but does not define: its correlation.
ColumnSet OuterColumns(const PlanNode& tree);

// From old ids to new ones of the same type.
using ColumnMap = std::unordered_map<ColumnId, ColumnId>;

// The id itself when the map does not name it.
ColumnId Renamed(ColumnId id, const ColumnMap& renames);
// Renames what one node defines and reads.
void RenameColumns(PlanNode& node, const ColumnMap& renames);
// Gives each column that the tree defines a fresh id, and returns the changes.
ColumnMap RenewColumns(PlanNode& tree, ColumnRegistry& registry);
// A copy of the tree under fresh ids, which `renames` is set to. Shared plans stay shared.
PlanPtr ClonePlan(const PlanNode& tree, ColumnRegistry& registry, ColumnMap& renames);

// The shared plans that the tree reads at any depth: each once, and after those that it reads.
std::vector<std::shared_ptr<SharedPlan>> SharedPlansOf(const PlanNode& tree);

}  // namespace stele
