#pragma once

#include <optional>
#include <vector>

#include "libexec/optimizer/rewriting.h"

// What is certain about a plan's rows, as opposed to estimated. For logical plans.
namespace stele {

// Which columns determine which, with NULL equal to itself as in GROUP BY.
class Dependencies {
 public:
  static Dependencies Of(const PlanNode& node);

  // `columns` and all that they determine.
  ColumnSet Closure(ColumnSet columns) const;
  // Whether no two rows agree on these columns; for none, whether there is at most one row.
  bool IsUnique(const ColumnSet& columns) const;

 private:
  struct Dependency {
    ColumnSet from;
    ColumnSet to;
    // Some column of `from` is never NULL, so an outer join's padding leaves it true.
    bool survives_padding = false;
  };

  static Dependencies OfJoin(const PlanNode& node, const JoinOp& join);
  void AddEqualities(const Conditions& conditions);
  void AddDefinitions(const std::vector<NamedExpr>& entries);

  // Both may name columns that are no longer output.
  std::vector<Dependency> dependencies_;
  std::optional<ColumnSet> key_;
};

// The input columns that are groups as they stand, but for one group.
ColumnSet GroupedColumns(const std::vector<NamedExpr>& groups, const NamedExpr* except = nullptr);

// Whether the join's input `side` holds at most one match for each row of the other.
bool MatchesAtMostOnce(const PlanNode& join, size_t side = 1);

// Whether `expr`, over the node's output or over its inputs, can be NULL.
bool MayBeNullAbove(const PlanNode& node, const ExprPtr& expr);
bool MayBeNullWithin(const PlanNode& node, const ExprPtr& expr);

}  // namespace stele
