#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "libexec/expr/aggregate.h"
#include "libexec/expr/expr.h"
#include "libstore/column/sort_rows.h"
#include "libstore/table/snapshot.h"

// One tree serves as the logical plan and, once the optimizer has replaced each JoinOp by a
// HashJoinOp, as the physical one. Expressions name columns by id, so column order matters nowhere
// but in QueryPlan::output. Each id is defined by exactly one node, and its type never changes on
// the way up.
namespace stele {

struct PlanNode;
using PlanPtr = std::unique_ptr<PlanNode>;

// No children. Defines `columns`, and outputs those that a parent uses.
struct ScanOp {
  struct ScanColumn {
    ColumnId id;
    size_t position;  // In the table's schema.
  };
  // Rows whose `column` cannot match key `key` of the hash join with this `filter_id` are of no
  // use.
  struct RuntimeFilter {
    uint32_t filter_id;
    size_t key;
    ColumnId column;
  };
  std::shared_ptr<const TableSnapshot> table;
  std::string alias;
  std::vector<ScanColumn> columns;
  std::vector<ExprPtr> filters;  // ANDed; any conditions over `columns`.
  std::vector<RuntimeFilter> runtime_filters;
};

// No children. SELECT without FROM reads one row of no columns.
struct ValuesOp {
  std::vector<ColumnId> columns;
  Batch rows;
};

// A subplan that runs once, however many SharedScanOps read it. It refers to no outer column.
struct SharedPlan {
  PlanPtr root;
};

// No children. Defines columns[i] as the subplan's sources[i].
struct SharedScanOp {
  std::shared_ptr<SharedPlan> plan;
  std::vector<ColumnId> columns;
  std::vector<ColumnId> sources;
};

struct FilterOp {
  std::vector<ExprPtr> conditions;  // ANDed.
};

struct NamedExpr {
  ColumnId id;
  ExprPtr expr;
};

// Outputs `columns` alone. An entry whose expression is the column with its own id passes it on.
struct ProjectOp {
  std::vector<NamedExpr> columns;
};

// Left is children[0] and right is children[1].
enum class JoinType : uint8_t {
  kInner,  // A cross join has no conditions.
  kLeft,
  kRight,
  kFull,
  kLeftSemi,  // Semi and anti joins output the named side alone.
  kLeftAnti,
  kRightSemi,
  kRightAnti,
  // Each left row and the BOOLEAN `mark`. With no `in_test`, whether it has a match: EXISTS.
  // With one, the three-valued OR of that test over its matches: IN.
  kMark,
  // As kLeft, but a left row with two matches fails the query: a scalar subquery.
  kSingle,
};

// Logical only. As the binder leaves it, the right side of a kInner, kLeft, kLeftSemi, kLeftAnti,
// kMark or kSingle join may refer to the left side's columns at any depth; unnesting removes that.
struct JoinOp {
  JoinType type = JoinType::kInner;
  std::vector<ExprPtr> conditions;  // ANDed.
  ColumnId mark = 0;
  ExprPtr in_test;
};

// Physical only. Builds a table from the right side, all of it before anything on the left starts,
// and probes it with the left. With no keys every pair is a candidate: a nested loop.
struct HashJoinOp {
  // The two sides agree in physical form and scale.
  struct Key {
    ExprPtr left;
    ExprPtr right;
    bool null_safe = false;
  };
  JoinType type = JoinType::kInner;
  std::vector<Key> keys;
  std::vector<ExprPtr> residual;  // ANDed with the keys' equality.
  ColumnId mark = 0;
  ExprPtr in_test;
  // Set when scans under the left side name this join in their runtime filters.
  std::optional<uint32_t> filter_id;
};

// Outputs the groups and the aggregates. With no groups it outputs one row, even for no input.
// DISTINCT is groups with no aggregates.
struct AggregateOp {
  struct NamedAggregate {
    ColumnId id;
    AggregateCall call;
  };
  std::vector<NamedExpr> groups;  // Always under new ids.
  std::vector<NamedAggregate> aggregates;
};

struct SortOp {
  struct Key {
    ColumnId column;
    SortOrder order;
  };
  std::vector<Key> keys;
  // Top-N: only this many rows are wanted. The optimizer sets it and leaves the LimitOp above.
  std::optional<uint64_t> limit;
};

// Like FilterOp and ProjectOp, it keeps its input's order.
struct LimitOp {
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  // When not empty, rows are counted apart for each value of these columns: an unnested LIMIT.
  std::vector<ColumnId> per;
};

// Defines columns[i] as inputs[c][i] of each child c, which has the same type.
struct UnionAllOp {
  std::vector<ColumnId> columns;
  std::vector<std::vector<ColumnId>> inputs;
};

struct PlanNode {
  using Op = std::variant<ScanOp, ValuesOp, SharedScanOp, FilterOp, ProjectOp, JoinOp, HashJoinOp,
                          AggregateOp, SortOp, LimitOp, UnionAllOp>;
  Op op;
  std::vector<PlanPtr> children;
  double estimated_rows = 0;  // Set by the optimizer.

  // Null when the node is something else.
  template <typename T>
  T* As() {
    return std::get_if<T>(&op);
  }
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&op);
  }
};

template <typename... Children>
PlanPtr MakePlan(PlanNode::Op op, Children... children) {
  auto node = std::make_unique<PlanNode>();
  node->op = std::move(op);
  (node->children.push_back(std::move(children)), ...);
  return node;
}

// The statement's columns, by id.
class ColumnRegistry {
 public:
  struct Entry {
    std::string name;  // For printing plans.
    DataType type;
  };

  ColumnId Add(std::string name, DataType type) {
    entries_.push_back({std::move(name), type});
    return static_cast<ColumnId>(entries_.size() - 1);
  }
  const Entry& operator[](ColumnId id) const { return entries_[id]; }
  size_t size() const { return entries_.size(); }

 private:
  std::vector<Entry> entries_;
};

struct QueryPlan {
  PlanPtr root;
  ColumnRegistry columns;
  std::vector<ColumnId> output;  // The result's columns, among the root's; an id may repeat.
};

// The columns that a node can give its parent.
std::vector<ColumnId> OutputColumns(const PlanNode& node);

}  // namespace stele
