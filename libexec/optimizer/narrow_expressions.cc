#include <utility>

#include "libexec/expr/narrow.h"
#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

class Narrower {
 public:
  void Visit(PlanNode& node) {
    if (const auto* scan = node.As<ScanOp>()) {
      for (const auto& [id, position] : scan->columns) sources_[id] = {scan->table.get(), position};
    } else if (const auto* shared = node.As<SharedScanOp>()) {
      for (size_t i = 0; i < shared->columns.size(); ++i)
        Copy(shared->sources[i], shared->columns[i]);
    }

    if (auto* aggregate = node.As<AggregateOp>()) {
      for (auto& [id, expr] : aggregate->groups) {
        if (IsColumn(expr)) Copy(expr->column, id);
        NarrowKeepingType(expr);
      }
      for (auto& entry : aggregate->aggregates) NarrowCall(entry.call);
    } else {
      RewriteExprs(node, [&](ExprPtr& expr) { NarrowKeepingType(expr); });
    }
  }

 private:
  struct Source {
    const TableSnapshot* table;
    size_t position;
  };

  void Copy(ColumnId from, ColumnId to) {
    if (const auto found = sources_.find(from); found != sources_.end()) {
      sources_[to] = found->second;
    }
  }

  ExprPtr Narrow(const ExprPtr& expr) const {
    if (expr->args.empty()) return expr;
    return NarrowArithmetic(expr, [&](ColumnId id) -> std::optional<IntegerBounds> {
      const auto source = sources_.find(id);
      if (source == sources_.end()) return std::nullopt;
      const ColumnStatistics& statistics =
          source->second.table->Statistics(source->second.position);
      if (!statistics.min.is_integer()) return std::nullopt;
      return IntegerBounds{statistics.min.integer(), statistics.max.integer()};
    });
  }

  void NarrowKeepingType(ExprPtr& expr) const { expr = MakeCast(Narrow(expr), expr->type); }

  // An argument stays narrow when the result's type does not depend on it.
  void NarrowCall(AggregateCall& call) const {
    if (call.args.size() == 1) {
      const ExprPtr narrow = Narrow(call.args[0]);
      if (narrow == call.args[0]) return;
      AggregateCall rebound = MakeAggregate(FunctionName(call), {narrow}, call.distinct);
      if (rebound.type == call.type) {
        call = std::move(rebound);
        return;
      }
    }
    for (ExprPtr& arg : call.args) NarrowKeepingType(arg);
  }

  // The table column whose values, and so whose bounds, a column has.
  std::unordered_map<ColumnId, Source> sources_;
};

}  // namespace

void NarrowExpressions(QueryPlan& plan) {
  Narrower narrower;
  RewriteBottomUp(plan, [&](PlanPtr& node) { narrower.Visit(*node); });
}

}  // namespace stele
