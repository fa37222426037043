#include "libexec/optimizer/runtime_filters.h"

#include <algorithm>
#include <optional>
#include <set>

namespace stele {
namespace {

// The column that an expression is, seen through casts that keep every value and its physical form.
std::optional<ColumnId> PlainColumn(const Expr& expr) {
  if (expr.kind == ExprKind::kColumn) return expr.column;
  if (expr.kind != ExprKind::kCast) return std::nullopt;
  const DataType from = expr.args[0]->type;
  const DataType to = expr.type;
  const bool widens = (from.is_integer() && to.is_integer() && from.id <= to.id) ||
                      (from.is_decimal() && to.is_decimal() && from.scale == to.scale &&
                       from.precision <= to.precision);
  if (!widens || from.physical() != to.physical()) return std::nullopt;
  return PlainColumn(*expr.args[0]);
}

// Carries one fact down a plan: a row in which any of `columns` is NULL, or none of a join's build
// keys, is of no use. It passes outer joins on both sides, since a row that loses its partner comes
// out with NULL or with that same useless value. It stops where dropping a row changes other rows.
class FilterPush {
 public:
  FilterPush(uint32_t filter_id, size_t key) : filter_id_(filter_id), key_(key) {}

  // Returns whether some scan took the filter.
  bool Into(PlanNode& node, std::set<ColumnId> columns) const {
    if (auto* scan = node.As<ScanOp>()) return IntoScan(*scan, columns);
    if (const auto* project = node.As<ProjectOp>())
      return IntoChild(node, project->columns, columns);
    if (const auto* aggregate = node.As<AggregateOp>())
      return IntoChild(node, aggregate->groups, columns);
    if (const auto* union_all = node.As<UnionAllOp>())
      return IntoBranches(node, *union_all, columns);
    if (const auto* join = node.As<HashJoinOp>()) return IntoJoin(node, *join, std::move(columns));
    if (const auto* limit = node.As<LimitOp>()) {
      // Whole partitions can go, since each is counted apart.
      std::erase_if(columns, [&](ColumnId id) { return std::ranges::count(limit->per, id) == 0; });
      return !columns.empty() && Into(*node.children[0], std::move(columns));
    }
    const auto* sort = node.As<SortOp>();
    const bool passes = node.As<FilterOp>() != nullptr || (sort != nullptr && !sort->limit);
    return passes && Into(*node.children[0], std::move(columns));
  }

 private:
  bool IntoScan(ScanOp& scan, const std::set<ColumnId>& columns) const {
    const size_t before = scan.runtime_filters.size();
    for (const ScanOp::ScanColumn& column : scan.columns) {
      if (columns.contains(column.id))
        scan.runtime_filters.push_back({filter_id_, key_, column.id});
    }
    return scan.runtime_filters.size() != before;
  }

  bool IntoChild(PlanNode& node, const std::vector<NamedExpr>& outputs,
                 const std::set<ColumnId>& columns) const {
    std::set<ColumnId> sources;
    for (const NamedExpr& output : outputs) {
      const std::optional<ColumnId> source = PlainColumn(*output.expr);
      if (source && columns.contains(output.id)) sources.insert(*source);
    }
    return !sources.empty() && Into(*node.children[0], std::move(sources));
  }

  bool IntoBranches(PlanNode& node, const UnionAllOp& union_all,
                    const std::set<ColumnId>& columns) const {
    bool taken = false;
    for (size_t c = 0; c < node.children.size(); ++c) {
      std::set<ColumnId> sources;
      for (size_t i = 0; i < union_all.columns.size(); ++i) {
        if (columns.contains(union_all.columns[i])) sources.insert(union_all.inputs[c][i]);
      }
      taken |= !sources.empty() && Into(*node.children[c], std::move(sources));
    }
    return taken;
  }

  bool IntoJoin(PlanNode& node, const HashJoinOp& join, std::set<ColumnId> columns) const {
    // A scalar subquery must still fail for returning two rows.
    if (join.type == JoinType::kSingle) return Into(*node.children[0], std::move(columns));
    std::set<ColumnId> equal_columns;
    for (const HashJoinOp::Key& key : join.keys) {
      const std::optional<ColumnId> left = PlainColumn(*key.left);
      const std::optional<ColumnId> right = PlainColumn(*key.right);
      if (left && right && (columns.contains(*left) || columns.contains(*right))) {
        equal_columns.insert({*left, *right});
      }
    }
    columns.merge(equal_columns);
    const bool left_took = Into(*node.children[0], columns);
    return Into(*node.children[1], std::move(columns)) || left_took;
  }

  const uint32_t filter_id_;
  const size_t key_;
};

bool DropsUnmatchedProbeRows(JoinType type) {
  return type == JoinType::kInner || type == JoinType::kLeftSemi || type == JoinType::kRight ||
         type == JoinType::kRightSemi || type == JoinType::kRightAnti;
}

class FilterPlanner {
 public:
  void Visit(PlanNode& node) {
    for (const PlanPtr& child : node.children) Visit(*child);
    if (auto* scan = node.As<SharedScanOp>();
        scan != nullptr && visited_.insert(scan->plan.get()).second) {
      Visit(*scan->plan->root);
    }
    auto* join = node.As<HashJoinOp>();
    if (join == nullptr || !DropsUnmatchedProbeRows(join->type)) return;
    for (size_t k = 0; k < join->keys.size(); ++k) {
      const std::optional<ColumnId> column = PlainColumn(*join->keys[k].left);
      if (!column || join->keys[k].null_safe) continue;
      if (FilterPush(next_id_, k).Into(*node.children[0], {*column})) join->filter_id = next_id_;
    }
    if (join->filter_id) ++next_id_;
  }

 private:
  std::set<const SharedPlan*> visited_;
  uint32_t next_id_ = 0;
};

}  // namespace

void AddRuntimeFilters(QueryPlan& plan) { FilterPlanner().Visit(*plan.root); }

}  // namespace stele
