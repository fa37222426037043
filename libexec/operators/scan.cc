#include <utility>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/operators/execution.h"
#include "libexec/operators/join/join_filters.h"
#include "libexec/plan/scan_conditions.h"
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

RowFilter MakeRowFilter(const ScanOp& scan, const ExprPtr& condition) {
  const Layout layout = ColumnsOf(condition);
  RowFilter filter;
  for (const ColumnId id : layout) filter.columns.push_back(PositionOf(scan, id));
  filter.make_predicate = [condition, layout] {
    return std::make_unique<ExprPredicate>(condition, layout);
  };
  return filter;
}

}  // namespace

bool Produce(const ScanOp& scan, const Request& request) {
  auto [spec, others] = SplitConditions(scan);
  for (const ColumnId id : request.wanted) spec.columns.push_back(PositionOf(scan, id));
  for (const ExprPtr& condition : others)
    spec.row_filters.push_back(MakeRowFilter(scan, condition));
  for (const ScanOp::RuntimeFilter& filter : scan.runtime_filters) {
    request.execution.join_filters.at(filter.filter_id)
        ->AddToScan(filter.key, *scan.table, PositionOf(scan, filter.column), spec);
  }

  const TableScan table_scan(scan.table, std::move(spec));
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
