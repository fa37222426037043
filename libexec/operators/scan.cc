#include <algorithm>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/operators/execution.h"
#include "libexec/operators/join/join_filters.h"
#include "libstore/base/error.h"
#include "libstore/table/table_scan.h"

namespace stele {
namespace {

class ExprPredicate final : public RowPredicate {
 public:
  ExprPredicate(const ExprPtr& condition, const Layout& layout) : evaluator_(condition, layout) {}
  size_t Select(const Batch& input, uint32_t* kept) override {
    return evaluator_.Select(input, kept);
  }

 private:
  FilterEvaluator evaluator_;
};

// Translates a scan's conditions into the store's terms, preferring those that run on encoded data.
class SpecBuilder {
 public:
  explicit SpecBuilder(const ScanOp& scan) : scan_(scan) {}

  size_t PositionOf(ColumnId id) const {
    const auto found = std::ranges::find(scan_.columns, id, &ScanOp::ScanColumn::id);
    Ensure(found != scan_.columns.end(), "a scan is asked only for its own columns");
    return found->position;
  }

  void AddCondition(const ExprPtr& condition) {
    if (AddSimpleCondition(*condition)) return;
    const Layout layout = ColumnsOf(condition);
    RowFilter& filter = spec.row_filters.emplace_back();
    for (const ColumnId id : layout) filter.columns.push_back(PositionOf(id));
    filter.make_predicate = [condition, layout] {
      return std::make_unique<ExprPredicate>(condition, layout);
    };
  }

  ScanSpec spec;

 private:
  bool AddSimpleCondition(const Expr& condition) {
    const bool is_not_null =
        condition.kind == ExprKind::kNot && condition.args[0]->kind == ExprKind::kIsNull;
    const Expr& test = is_not_null ? *condition.args[0] : condition;
    if (test.args.empty() || test.args[0]->kind != ExprKind::kColumn) return false;
    const size_t column = PositionOf(test.args[0]->column);
    if (is_not_null) {
      RangeOn(column);
    } else if (test.kind == ExprKind::kIsNull) {
      spec.in_lists.push_back({column, {}, true});
    } else if (test.kind == ExprKind::kIn) {
      InFilter& list = spec.in_lists.emplace_back(InFilter{column, {}, false});
      for (const ExprPtr& item : std::span(test.args).subspan(1)) {
        if (!item->value.is_null()) list.values.push_back(item->value);
      }
    } else {
      return test.kind == ExprKind::kCompare && AddComparison(column, test.compare, *test.args[1]);
    }
    return true;
  }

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
    const auto found = std::ranges::find(spec.ranges, column, &RangeFilter::column);
    if (found != spec.ranges.end()) return *found;
    return spec.ranges.emplace_back(RangeFilter{column, {}, {}});
  }

  const ScanOp& scan_;
};

}  // namespace

bool Produce(const ScanOp& scan, const Request& request) {
  SpecBuilder builder(scan);
  for (const ColumnId id : request.wanted) builder.spec.columns.push_back(builder.PositionOf(id));
  for (const ExprPtr& filter : scan.filters) {
    for (const ExprPtr& condition : Conjuncts(filter)) builder.AddCondition(condition);
  }
  for (const ScanOp::RuntimeFilter& filter : scan.runtime_filters) {
    request.execution.join_filters.at(filter.filter_id)
        ->AddToScan(filter.key, *scan.table, builder.PositionOf(filter.column), builder.spec);
  }

  const TableScan table_scan(scan.table, std::move(builder.spec));
  return request.out.Run({table_scan.morsel_count(), [&]() -> Source::Reader {
                            return [cursor = std::shared_ptr(table_scan.NewCursor())](
                                       size_t morsel, Receiver& out) {
                              cursor->Seek(morsel);
                              for (Batch rows; cursor->Next(rows);) {
                                if (!out.Push(std::exchange(rows, {}))) return false;
                              }
                              return true;
                            };
                          }});
}

}  // namespace stele
