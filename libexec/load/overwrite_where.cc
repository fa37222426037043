#include "libexec/load/overwrite_where.h"

#include <utility>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/statement_clock.h"
#include "libexec/operators/execute.h"
#include "libexec/plan/binder/bind_modify.h"
#include "libexec/sql/query_parser.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {

OverwrittenRows::OverwrittenRows(std::shared_ptr<const TableSnapshot> table,
                                 const std::string& condition)
    : table_(std::move(table)) {
  const StatementText text{condition, "--overwrite-where"};
  TokenStream in(text);
  const ast::ExpressionPtr syntax = QueryParser(in, {}).ParseExpression();
  if (in.kind() != TokenKind::kEnd) in.Unexpected("the end of the condition");
  BindContext context;
  context.database = table_->name().database;
  context.now_micros = StatementClock::Now();
  condition_ = BindDeleteCondition(text, *syntax, *table_, context);
  if (IsVolatile(condition_)) {
    in.FailAt(0, ErrorCode::kInvalid, "the condition must give the same answer each time");
  }
  columns_ = ColumnsOf(condition_);
}

void OverwrittenRows::RemoveStored(Transaction& transaction) const {
  RowRemover& remover = transaction.Remove(table_);
  QueryPlan plan;
  ScanOp scan;
  scan.table = remover.table();
  for (const ColumnSchema& column : scan.table->schema().columns) {
    scan.columns.push_back({plan.columns.Add(column.name, column.type), scan.columns.size()});
  }
  scan.filters = Conjuncts(condition_);
  plan.output = {scan.columns.back().id};
  plan.root = MakePlan(std::move(scan));
  const auto remove = [&](uint64_t, const Batch& rows) { remover.Remove(rows.columns[0]); };
  ExecutePlan(plan, {.consume = remove, .concurrent = true});
}

void OverwrittenRows::RequireInside(const Batch& rows) const {
  Batch input{{}, rows.rows};
  for (const ColumnId column : columns_) input.columns.push_back(rows.columns[column]);
  Array<uint32_t> kept(rows.rows);
  const size_t count =
      rows.rows == 0 ? 0 : FilterEvaluator(condition_, columns_).Select(input, kept.data());
  if (count == rows.rows) return;
  size_t row = 0;
  while (row < count && kept[row] == row) ++row;
  std::string values;
  for (const ColumnId c : columns_) {
    const ColumnSchema& column = table_->schema().columns[c];
    const Value value = rows.columns[c].ValueAt(row);
    values += fmt::format("{} {} = {}", values.empty() ? " with" : ",", column.name,
                          value.is_null() ? "NULL" : QuoteForMessage(ToText(value, column.type)));
  }
  Fail(
      ErrorCode::kBadInput,
      "an input row{} does not meet --overwrite-where; nothing was loaded. Widen the condition, or "
      "leave the row out",
      values);
}

}  // namespace stele
