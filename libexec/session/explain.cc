#include "libexec/session/explain.h"

#include <chrono>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "libexec/explain/plan_text.h"
#include "libexec/formats/result_table.h"
#include "libexec/operators/execute.h"
#include "libexec/plan/binder/bind_modify.h"
#include "libexec/plan/binder/hints.h"
#include "libexec/session/planning.h"
#include "libexec/session/query.h"
#include "libexec/sql/token_stream.h"
#include "libstore/base/names.h"
#include "libstore/table/positioned_table.h"

namespace stele {
namespace {

// Nanoseconds since it was made or last read.
class LapClock {
 public:
  uint64_t Lap() {
    const auto start = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::nanoseconds(start_ - start).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct ExplainedPlan {
  QueryPlan plan;
  std::string write = {};  // What takes its rows: "Insert into orders".
  bool may_read_views = true;
  std::vector<ResultColumn> columns = {};  // Of a query.
};

// A query, or else an INSERT, UPDATE or DELETE.
struct ExplainSubject {
  const ast::Query* query = nullptr;
  const ast::Statement* write = nullptr;
  StatementResult* answer = nullptr;  // Set if the query's rows are wanted too.
};

ExplainedPlan Bind(const ExplainSubject& subject, const StatementText& text,
                   const BindContext& scope) {
  if (subject.query != nullptr) {
    BoundQuery bound = BindQuery(text, *subject.query, scope);
    return {.plan = std::move(bound.plan), .columns = ResultColumnsOf(bound)};
  }
  if (const auto* const insert = std::get_if<ast::Insert>(&subject.write->body)) {
    BoundInsert bound = BindInsert(text, *insert, scope);
    const std::string lead = insert->target.overwrite ? "Insert overwrite " : "Insert into ";
    return {std::move(bound.plan), lead + bound.table.ToString()};
  }
  const auto& modify = std::get<ast::Modify>(subject.write->body);
  BoundModify bound = BindModify(text, modify, scope);
  if (ScanOp* const scan = bound.positions_scan) {
    scan->table = std::make_shared<const PositionedTable>(scan->table);
  }
  const std::string lead = modify.is_delete() ? "Delete from " : "Update ";
  return {std::move(bound.plan), lead + bound.table->name().ToString(), false};
}

PlanDescription Describe(const ExplainSubject& subject, const StatementContext& context,
                         const ExplainOptions& options) {
  if (options.analyze && subject.write != nullptr) {
    FailAt(context.text, subject.write->offset, ErrorCode::kUnsupported,
           "EXPLAIN ANALYZE of INSERT, UPDATE or DELETE is not supported, as it would change the "
           "table; analyze a query for the same rows");
  }
  LapClock clock;
  const BindContext scope = WithOneSnapshot(context.scope);
  ExplainedPlan bound = Bind(subject, context.text, scope);
  OptimizerOptions optimizer = OptionsFor(bound.plan, scope);
  optimizer.explains = true;
  if (!bound.may_read_views) optimizer.find_views = nullptr;
  if (optimizer.nodes == 1) optimizer.nodes = options.default_nodes;
  optimizer.nodes = options.nodes.value_or(optimizer.nodes);
  Optimize(bound.plan, optimizer);
  std::vector<std::string>& warnings = bound.plan.warnings;
  warnings.insert(warnings.end(), context.warnings.begin(), context.warnings.end());
  RemoveRepeats(warnings);
  const uint64_t planning_nanoseconds = clock.Lap();
  if (!options.analyze) return DescribePlan(bound.plan, bound.write);

  Profile profile;
  if (subject.answer != nullptr) {
    *subject.answer = AnswerQuery(bound.plan, bound.columns, context.results, &profile);
  } else {
    ExecutePlan(bound.plan, {.consume = [](uint64_t, const Batch&) {}, .concurrent = true},
                &profile);
  }
  const uint64_t running_nanoseconds = clock.Lap();
  PlanDescription description = DescribePlan(bound.plan, bound.write, &profile);
  description.times = {planning_nanoseconds, running_nanoseconds};
  return description;
}

PlanDescription Describe(const ast::Explain& explain, const StatementContext& context,
                         ExplainOptions options) {
  options.analyze |= explain.analyze;
  return Describe(ExplainSubject{explain.query.get(), explain.write.get()}, context, options);
}

std::vector<std::string> LinesOf(const PlanDescription& plan, ast::Explain::Form form) {
  using Form = ast::Explain::Form;
  if (form == Form::kShape) return ShapeLines(plan);
  if (form != Form::kViewReasons) return PlanLines(plan, form == Form::kVerbose);
  if (plan.views.empty()) return {"No materialized view is a candidate for this query"};
  return ViewLines(plan);
}

}  // namespace

PlanDescription DescribeStatement(const ast::Statement& statement, const StatementContext& context,
                                  const ExplainOptions& options) {
  const auto& body = statement.body;
  if (const auto* const explain = std::get_if<ast::Explain>(&body)) {
    return Describe(*explain, context, options);
  }
  if (const auto* const query = std::get_if<ast::QueryStatement>(&body)) {
    return Describe(ExplainSubject{.query = query->query.get()}, context, options);
  }
  if (!std::holds_alternative<ast::Insert>(body) && !std::holds_alternative<ast::Modify>(body)) {
    Fail(ErrorCode::kUnsupported, "{} has no plan to explain; run it with tabletsql",
         ToUpper(TokenStream(context.text).spelling()));
  }
  return Describe(ExplainSubject{.write = &statement}, context, options);
}

PlanDescription ProfileQuery(const ast::Query& query, const StatementContext& context,
                             StatementResult& result) {
  return Describe(ExplainSubject{.query = &query, .answer = &result}, context, {.analyze = true});
}

StatementResult Execute(const ast::Explain& explain, const StatementContext& context) {
  const PlanDescription plan = Describe(explain, context, {});
  ResultTable lines({TextColumn("Explain String")});
  for (const std::string& line : LinesOf(plan, explain.form)) lines.AddRow({Value::Text(line)});
  return {.returned_rows = true, .rows = lines.WriteTo(context.results), .warnings = plan.warnings};
}

}  // namespace stele
