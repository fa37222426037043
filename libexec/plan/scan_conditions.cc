#include "libexec/plan/scan_conditions.h"

#include <algorithm>
#include <span>

#include "libexec/expr/expr_tree.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

class SpecBuilder {
 public:
  SpecBuilder(const ScanOp& scan, ScanSpec& spec) : scan_(scan), spec_(spec) {}

  // Returns whether the store has terms for the condition.
  bool Add(const Expr& condition) {
    const bool is_not_null =
        condition.kind == ExprKind::kNot && condition.args[0]->kind == ExprKind::kIsNull;
    const Expr& test = is_not_null ? *condition.args[0] : condition;
    if (test.args.empty() || test.args[0]->kind != ExprKind::kColumn) return false;
    const size_t column = PositionOf(scan_, test.args[0]->column);
    if (is_not_null) {
      RangeOn(column);
    } else if (test.kind == ExprKind::kIsNull) {
      spec_.in_lists.push_back({column, {}, true});
    } else if (test.kind == ExprKind::kIn) {
      InFilter& list = spec_.in_lists.emplace_back(InFilter{column, {}, false});
      for (const ExprPtr& item : std::span(test.args).subspan(1)) {
        if (!item->value.is_null()) list.values.push_back(item->value);
      }
    } else {
      return test.kind == ExprKind::kCompare && AddComparison(column, test.compare, *test.args[1]);
    }
    return true;
  }

 private:
  bool AddComparison(size_t column, CompareOp op, const Expr& constant) {
    if (constant.kind != ExprKind::kConstant || constant.value.is_null()) return false;
    if (op == CompareOp::kNotEqual) return false;
    const Value& bound = constant.value;
    const bool inclusive = op != CompareOp::kLess && op != CompareOp::kGreater;
    RangeFilter& range = RangeOn(column);
    if (op != CompareOp::kLess && op != CompareOp::kLessEqual &&
        (range.low < bound || (range.low == bound && !inclusive))) {
      range.low = bound;
      range.low_inclusive = inclusive;
    }
    if (op != CompareOp::kGreater && op != CompareOp::kGreaterEqual &&
        (range.high.is_null() || bound < range.high || (range.high == bound && !inclusive))) {
      range.high = bound;
      range.high_inclusive = inclusive;
    }
    return true;
  }

  RangeFilter& RangeOn(size_t column) {
    const auto found = std::ranges::find(spec_.ranges, column, &RangeFilter::column);
    if (found != spec_.ranges.end()) return *found;
    return spec_.ranges.emplace_back(RangeFilter{column, {}, {}});
  }

  const ScanOp& scan_;
  ScanSpec& spec_;
};

}  // namespace

size_t PositionOf(const ScanOp& scan, ColumnId id) {
  const auto found = std::ranges::find(scan.columns, id, &ScanOp::ScanColumn::id);
  Ensure(found != scan.columns.end(), "a scan is asked only for its own columns");
  return found->position;
}

ScanConditions SplitConditions(const ScanOp& scan) {
  ScanConditions conditions;
  SpecBuilder builder(scan, conditions.spec);
  for (const ExprPtr& filter : scan.filters) {
    for (const ExprPtr& condition : Conjuncts(filter)) {
      if (!builder.Add(*condition)) conditions.others.push_back(condition);
    }
  }
  return conditions;
}

}  // namespace stele
