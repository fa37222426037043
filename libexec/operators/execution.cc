#include "libexec/operators/execution.h"

#include <algorithm>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/operators/execute.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/operators/profiling.h"
#include "libexec/operators/spill/holding_sink.h"
#include "libexec/operators/spill/shared_rows.h"
#include "libexec/pipeline/ordered_sink.h"
#include "libexec/plan/plan_host.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

class Projector final : public Receiver {
 public:
  Projector(std::span<const ExprPtr> exprs, const Layout& layout, Receiver& next)
      : evaluator_(exprs, layout), next_(next) {}

  bool Push(Batch rows) override {
    Batch projected = evaluator_.Evaluate(rows);
    rows = {};  // Frees the input while it is in the cache, for the next step to reuse.
    return next_.Push(std::move(projected));
  }

 private:
  ExprEvaluator evaluator_;
  Receiver& next_;
};

}  // namespace

static bool Produce(const JoinOp& /*join*/, const Request& /*request*/) {
  Fail(ErrorCode::kInternal, "internal error: a logical join reached the executor");
}

static bool Produce(const ChoiceOp& /*choice*/, const Request& /*request*/) {
  Fail(ErrorCode::kInternal, "internal error: a choice of views reached the executor");
}

static bool ProduceHere(const Request& request) {
  return std::visit([&](const auto& op) { return Produce(op, request); }, request.node.op);
}

bool Execution::Produce(const PlanNode& node, const Layout& wanted, const Pipeline& out) {
  return ProduceExprs(node, ColumnExprs(wanted), out);
}

bool Execution::ProduceExprs(const PlanNode& node, std::span<const ExprPtr> exprs,
                             const Pipeline& out) {
  Layout inputs;
  AddColumnsOf(inputs, exprs);
  const bool passes_through =
      inputs.size() == exprs.size() && std::ranges::all_of(exprs, [](const ExprPtr& expr) {
        return expr->kind == ExprKind::kColumn;
      });
  const Pipeline projected =
      out.Behind([&](Receiver& next) { return std::make_unique<Projector>(exprs, inputs, next); });
  const auto run = [&](const Pipeline& to) {
    const Request request{*this, node, inputs, to};
    return peers == nullptr ? ProduceHere(request) : peers->Produce(request, ProduceHere);
  };
  const Pipeline& to = passes_through ? out : projected;
  return profile_ == nullptr ? run(to) : RunProfiled(node, *profile_, *profile_mutex_, to, run);
}

Batch Execution::Collect(const PlanNode& node, std::span<const ExprPtr> exprs) {
  HoldingSink sink;
  ProduceExprs(node, exprs, Pipeline(sink));
  return *sink.Finish(PhysicalsOf(exprs));
}

const SharedRows& Execution::RowsOf(const SharedPlan& plan, const Request& request) {
  if (!shared_rows.contains(&plan)) {
    shared_rows.emplace(
        &plan, std::make_shared<SharedRows>(request, *plan.root, OutputColumns(*plan.root)));
  }
  return *shared_rows.at(&plan);
}

std::vector<ExprPtr> Execution::ColumnExprs(const Layout& layout) const {
  std::vector<ExprPtr> exprs;
  exprs.reserve(layout.size());
  for (const ColumnId id : layout) exprs.push_back(MakeColumn(id, TypeOf(id)));
  return exprs;
}

void ExecutePlan(const QueryPlan& plan, const BatchConsumer& consumer, Profile* profile) {
  if (const std::shared_ptr<PlanHost> host = HostOf(plan))
    return host->Execute(plan, consumer, profile);
  Execution execution(plan.columns, profile);
  ExecutePlan(plan, consumer, execution);
}

void ExecutePlan(const QueryPlan& plan, const BatchConsumer& consumer, Execution& execution) {
  OrderedSink sink(
      [&](uint64_t position, const Batch& rows) {
        consumer.consume(position, rows);
        return true;
      },
      consumer.concurrent);
  execution.Produce(*plan.root, plan.output, Pipeline(sink));
}

bool Contains(const Layout& layout, ColumnId id) {
  return std::ranges::find(layout, id) != layout.end();
}

size_t PositionIn(const Layout& layout, ColumnId id) {
  const auto found = std::ranges::find(layout, id);
  Ensure(found != layout.end(), "an operator is asked only for columns that it has");
  return static_cast<size_t>(found - layout.begin());
}

std::vector<size_t> PositionsIn(const Layout& layout, const Layout& ids) {
  std::vector<size_t> positions;
  positions.reserve(ids.size());
  for (const ColumnId id : ids) positions.push_back(PositionIn(layout, id));
  return positions;
}

void AddColumns(Layout& layout, std::span<const ColumnId> ids) {
  for (const ColumnId id : ids) {
    if (!Contains(layout, id)) layout.push_back(id);
  }
}

void AddColumnsOf(Layout& layout, std::span<const ExprPtr> exprs) {
  for (const ExprPtr& expr : exprs) AddColumns(layout, ColumnsOf(expr));
}

std::vector<Physical> PhysicalsOf(std::span<const ExprPtr> exprs) {
  std::vector<Physical> physicals;
  physicals.reserve(exprs.size());
  for (const ExprPtr& expr : exprs) physicals.push_back(expr->type.physical());
  return physicals;
}

Batch PickColumns(const Batch& rows, std::span<const size_t> positions) {
  Batch picked{{}, rows.rows};
  picked.columns.reserve(positions.size());
  for (const size_t position : positions) picked.columns.push_back(rows.columns[position]);
  return picked;
}

}  // namespace stele
