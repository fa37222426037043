#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/plan_tree.h"

// The vocabulary in which passes take plans apart and put them together.
namespace stele {

using Conditions = std::vector<ExprPtr>;  // ANDed.
using Substitution = std::unordered_map<ColumnId, ExprPtr>;

// Visits the shared plans' roots, each after those that it reads, and then the query's.
void ForEachRoot(QueryPlan& plan, const std::function<void(PlanPtr&)>& visit);
// Visits every node of those trees, children first. The visitor may replace the node.
void RewriteBottomUp(QueryPlan& plan, const std::function<void(PlanPtr&)>& visit);

inline ColumnSet ColumnsIn(const ExprPtr& expr) { return ColumnSet(ColumnsOf(expr)); }
ColumnSet ColumnsIn(const Conditions& conditions);
inline ColumnSet OutputSet(const PlanNode& node) { return ColumnSet(OutputColumns(node)); }
std::optional<size_t> IndexOf(const std::vector<ColumnId>& ids, ColumnId id);
inline bool IsColumn(const ExprPtr& expr) { return expr->kind == ExprKind::kColumn; }
inline ExprPtr ColumnRef(ColumnId id, const ColumnRegistry& registry) {
  return MakeColumn(id, registry[id].type);
}
// A new column with the name and type of another.
inline ColumnId AddColumnLike(ColumnId id, ColumnRegistry& registry) {
  return registry.Add(registry[id].name, registry[id].type);
}
// A new column for an expression's value.
ColumnId AddColumnFor(const ExprPtr& expr, ColumnRegistry& registry);

bool HasVolatileExpr(const PlanNode& node);
bool RejectsNullsOf(const Conditions& conditions, const ColumnSet& columns);

// Each entry's id to its expression, leaving out those that only pass through.
Substitution SubstitutionOf(const std::vector<NamedExpr>& entries);
ExprPtr Substitute(const ExprPtr& expr, const Substitution& substitution);
Conditions Substitute(const Conditions& conditions, const Substitution& substitution);
// In the node's own expressions.
void Substitute(PlanNode& node, const Substitution& substitution);

// Appends the terms of `condition`.
void AddConjuncts(const ExprPtr& condition, Conditions& conditions);
// Removes the conditions that `chosen` accepts, and returns them.
Conditions Extract(Conditions& conditions, const std::function<bool(const ExprPtr&)>& chosen);

// CASE WHEN `condition` THEN `value` ELSE `otherwise` END, in the type of `value`.
ExprPtr MakeIf(ExprPtr condition, ExprPtr value, ExprPtr otherwise);
ExprPtr MakeIfNull(const ExprPtr& value, ExprPtr otherwise);
// The OR of the terms; one IN when they all list values of the same column.
ExprPtr MakeOrMergingLists(std::vector<ExprPtr> terms);

// `condition` as an equality, neither side volatile, whose right side reads only the columns
// `right` and at least one of them, and whose left side reads none of them.
std::optional<HashJoinOp::Key> SplitEquality(const ExprPtr& condition, const ColumnSet& right);
// Whether it is `column = column`.
bool EquatesColumns(const ExprPtr& condition);
// Whether it compares a column with constants: by <, <=, =, <>, >=, > or IN.
bool ConstrainsColumn(const ExprPtr& condition);

// These return `input` itself when there is nothing to add.
PlanPtr AddFilter(PlanPtr input, Conditions conditions);
PlanPtr AddColumns(PlanPtr input, std::vector<NamedExpr> columns, const ColumnRegistry& registry);

PlanPtr MakeJoin(JoinType type, PlanPtr left, PlanPtr right, Conditions conditions);
PlanPtr MakeEmpty(std::vector<ColumnId> columns, const ColumnRegistry& registry);
bool IsEmpty(const PlanNode& node);
// Moves the tree into a new shared plan, and leaves in its place the read that it returns, which
// outputs the same columns under the same ids. REQUIRES: the tree is not correlated.
const SharedScanOp& Share(PlanPtr& tree, ColumnRegistry& registry);

// The type that gives the same rows once the inputs are exchanged; none for kMark and kSingle.
std::optional<JoinType> Mirrored(JoinType type);
// REQUIRES: a JoinOp whose type can be mirrored.
void SwapSides(PlanNode& join);

}  // namespace stele
