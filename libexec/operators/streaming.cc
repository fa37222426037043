// The operators that keep no rows of their own: values, shared scans, filters, projections, unions.

#include <algorithm>
#include <unordered_map>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/make_expr.h"
#include "libexec/operators/execution.h"
#include "libexec/operators/spill/shared_rows.h"
#include "libexec/pipeline/pushed_source.h"
#include "libexec/plan/row_source.h"
#include "libexec/plan/scan_conditions.h"

namespace stele {
namespace {

class Filter final : public Receiver {
 public:
  // The first `passed_columns` of the layout go on.
  Filter(const ExprPtr& condition, const Layout& layout, size_t passed_columns, Receiver& next)
      : evaluator_(condition, layout), passed_columns_(passed_columns), next_(next) {}

  bool Push(Batch rows) override {
    kept_.resize(rows.rows);
    const size_t count = evaluator_.Select(rows, kept_.data());
    if (count == 0) return true;
    rows.columns.resize(passed_columns_);
    if (count < rows.rows) rows = rows.Gather({kept_.data(), count});
    return next_.Push(std::move(rows));
  }

 private:
  FilterEvaluator evaluator_;
  const size_t passed_columns_;
  Receiver& next_;
  Array<uint32_t> kept_;
};

// For each wanted column among `columns`, its counterpart in `sources`.
Layout Counterparts(const Layout& wanted, const Layout& columns, const Layout& sources) {
  Layout counterparts;
  for (const size_t position : PositionsIn(columns, wanted)) {
    counterparts.push_back(sources[position]);
  }
  return counterparts;
}

}  // namespace

bool Produce(const ValuesOp& values, const Request& request) {
  const Batch rows = PickColumns(values.rows, PositionsIn(values.columns, request.wanted));
  return request.out.Run(SourceOfRows(rows));
}

bool Produce(const SourceScanOp& scan, const Request& request) {
  ScanOp filtered;
  filtered.columns = scan.columns;
  if (const auto above = request.execution.source_filters.extract(&request.node)) {
    filtered.filters = above.mapped()->conditions;
  }
  ScanSpec spec = SplitConditions(filtered).spec;
  for (const ColumnId id : request.wanted) {
    spec.columns.push_back(PositionOf(filtered, id));
  }
  return scan.source->Read(spec, [&](const RowSource::Morsels& morsels) {
    if (morsels.stream) return RunPushed(request.out, morsels.stream);
    const auto read = [&](size_t morsel, Receiver& out) {
      return morsels.read(morsel, [&](Batch rows) { return out.Push(std::move(rows)); });
    };
    return request.out.Run({morsels.count, [&] { return read; }});
  });
}

bool Produce(const ExchangeOp& /*exchange*/, const Request& request) {
  return request.execution.Produce(request.child(), request.wanted, request.out);
}

bool Produce(const SharedScanOp& scan, const Request& request) {
  const Layout sources = Counterparts(request.wanted, scan.columns, scan.sources);
  return request.execution.RowsOf(*scan.plan, request)
      .Produce(PositionsIn(OutputColumns(*scan.plan->root), sources), request.out);
}

bool Produce(const FilterOp& filter, const Request& request) {
  Layout inputs = request.wanted;
  AddColumnsOf(inputs, filter.conditions);
  const ExprPtr condition = MakeAnd(filter.conditions);
  if (request.child().As<SourceScanOp>())
    request.execution.source_filters[&request.child()] = &filter;
  return request.execution.Produce(request.child(), inputs, request.out.Behind([&](Receiver& next) {
    return std::make_unique<Filter>(condition, inputs, request.wanted.size(), next);
  }));
}

bool Produce(const ProjectOp& project, const Request& request) {
  std::unordered_map<ColumnId, ExprPtr> defined;
  for (const NamedExpr& column : project.columns) defined.emplace(column.id, column.expr);
  std::vector<ExprPtr> exprs;
  for (const ColumnId id : request.wanted) exprs.push_back(defined.at(id));
  return request.execution.ProduceExprs(request.child(), exprs, request.out);
}

bool Produce(const UnionAllOp& union_all, const Request& request) {
  for (size_t c = 0; c < union_all.inputs.size(); ++c) {
    const Layout inputs = Counterparts(request.wanted, union_all.columns, union_all.inputs[c]);
    if (!request.execution.Produce(request.child(c), inputs, request.out)) return false;
  }
  return true;
}

}  // namespace stele
