#include "libexec/session/query.h"

#include "libexec/operators/execute.h"
#include "libexec/session/key_query.h"
#include "libexec/session/planning.h"
#include "libexec/session/statements.h"
#include "libexec/views/tasks/view_notes.h"

namespace stele {
namespace {

BoundQuery PlanQuery(const ast::Query& query, const StatementContext& context) {
  const BindContext scope = WithOneSnapshot(context.scope);
  BoundQuery bound = BindQuery(context.text, query, scope);
  Optimize(bound.plan, OptionsFor(bound.plan, scope));
  return bound;
}

}  // namespace

std::vector<ResultColumn> ResultColumnsOf(const BoundQuery& query) {
  std::vector<ResultColumn> columns;
  for (size_t i = 0; i < query.names.size(); ++i)
    columns.push_back({query.names[i], query.types[i]});
  return columns;
}

StatementResult AnswerQuery(const QueryPlan& plan, const std::vector<ResultColumn>& columns,
                            ResultWriter& results, Profile* profile) {
  StatementResult result{.returned_rows = true, .warnings = plan.warnings};
  CountRewrites(plan);
  results.Begin(columns);
  const auto write = [&](uint64_t, const Batch& rows) {
    results.Write(rows);
    result.rows += rows.rows;
  };
  ExecutePlan(plan, {.consume = write}, profile);
  results.End();
  return result;
}

StatementResult Execute(const ast::QueryStatement& statement, const StatementContext& context) {
  if (auto result = AnswerByKey(*statement.query, context)) return *std::move(result);
  const BoundQuery query = PlanQuery(*statement.query, context);
  return AnswerQuery(query.plan, ResultColumnsOf(query), context.results);
}

}  // namespace stele
