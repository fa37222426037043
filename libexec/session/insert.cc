#include "libexec/operators/execute.h"
#include "libexec/session/settings.h"
#include "libexec/session/statements.h"

namespace stele {

StatementResult Execute(const ast::Insert& insert, const StatementContext& context) {
  const std::unique_ptr<Transaction> transaction = context.store.Begin();
  BoundInsert bound = BindInsert(context.text, insert, context.ScopeOf(*transaction));
  Optimize(bound.plan, OptimizerOptionsOf(context.scope.variables));
  TableWriter& writer = transaction->Write(bound.table);
  const auto append = [&](uint64_t position, const Batch& rows) { writer.Append(position, rows); };
  ExecutePlan(bound.plan, {.consume = append, .concurrent = true});
  return {.rows = transaction->Commit().rows_written};
}

}  // namespace stele
