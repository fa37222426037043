// UPDATE and DELETE, as queries for the rows that they change.
#include "libexec/plan/binder/bind_modify.h"

#include <algorithm>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/generated_columns.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/binder/schema_names.h"
#include "libstore/base/names.h"
#include "libstore/catalog/computed_column.h"

namespace stele {
namespace {

bool IsKey(const TableSchema& schema, size_t column) {
  return std::ranges::find(schema.key, column) != schema.key.end();
}

// What stands in the value columns of a delete.
ExprPtr Filler(DataType type) {
  const Physical physical = type.physical();
  return MakeConstant(physical == Physical::kString   ? Value::Text("")
                      : physical == Physical::kDouble ? Value::Real(0)
                                                      : Value::Integer(0),
                      type);
}

}  // namespace

class ModifyBinder {
 public:
  ModifyBinder(const StatementText& text, const BindContext& context)
      : text_(text), context_(context), binder_(text, context), builder_(binder_.builder()) {}

  BoundModify Bind(const ast::Modify& modify) {
    BoundModify bound{binder_.FindTable(modify.table()), {}};
    const TableSchema& schema = bound.table->schema();
    if (!modify.is_delete()) RequireUpdatable(*bound.table, modify.target.offset);
    QueryBinder::CommonTables with;
    for (const ast::CommonTable& table : modify.with) binder_.BindCommonTable(table, nullptr, with);
    const QueryBinder::Surroundings outer{nullptr, &with};

    QueryBinder::Source source = binder_.BindTable(modify.target, {});
    const Scope target = source.scope;
    ScanOp& scan = *source.plan->As<ScanOp>();
    std::vector<ColumnId> stored;
    for (const ScanOp::ScanColumn& column : scan.columns) stored.push_back(column.id);
    std::vector<ColumnId> output;
    if (!schema.is_keyed()) {
      output = {builder_.AddColumn("position", DataType::BigInt())};
      scan.columns.push_back({output[0], stored.size()});
      bound.positions_scan = &scan;
    }
    if (modify.others) Join(source, *modify.others, outer);
    if (modify.where) {
      SubqueryJoins subqueries;
      const ExprPtr where =
          binder_.BindCondition(*modify.where, {outer, &source.scope, "WHERE", &subqueries});
      source.plan = builder_.Filter(
          builder_.JoinSubqueries(std::move(source.plan), std::move(subqueries)), where);
    }
    if (schema.model == KeyModel::kAggregate) {
      std::vector<ColumnId> read;
      ForEachNode(*source.plan, [&](PlanNode& node) {
        for (const ColumnId id : ReferencedColumns(node)) read.push_back(id);
      });
      RequireKeysOnly(schema, stored, ColumnSet(std::move(read)), modify.target.offset);
    }
    if (schema.is_keyed()) {
      if (modify.others) {
        LimitOp once{1, 0, {}};
        for (const size_t c : schema.key) once.per.push_back(stored[c]);
        source.plan = builder_.Node(std::move(once), std::move(source.plan));
      }
      std::vector<ExprPtr> row;
      for (size_t c = 0; c < stored.size(); ++c) {
        const bool is_needed =
            !modify.is_delete() || IsKey(schema, c) || schema.sequence_column == c;
        row.push_back(is_needed ? builder_.Read(stored[c]) : Filler(schema.columns[c].type));
      }
      SubqueryJoins subqueries;
      Assign(modify, schema, target, {outer, &source.scope, "SET", &subqueries}, row);
      source.plan = builder_.JoinSubqueries(std::move(source.plan), std::move(subqueries));
      source.plan = builder_.Project(std::move(source.plan), row, schema.ColumnNames(), output);
    }
    bound.plan = builder_.Finish(std::move(source.plan), std::move(output));
    return bound;
  }

  ExprPtr BindCondition(const ast::Expression& syntax, const TableSnapshot& table) {
    Scope scope;
    std::vector<ColumnId> ids;
    for (const ColumnSchema& column : table.schema().columns) {
      ids.push_back(builder_.AddColumn(column.name, column.type));
      scope.Add({table.name().database, table.name().table, column.name, ids.back()});
    }
    ExprPtr condition = binder_.BindCondition(syntax, {{}, &scope, "this condition", nullptr});
    if (table.schema().model == KeyModel::kAggregate) {
      RequireKeysOnly(table.schema(), ids, ColumnSet(ColumnsOf(condition)), syntax.offset);
    }
    return condition;
  }

 private:
  void RequireUpdatable(const TableSnapshot& table, size_t offset) const {
    const KeyModel model = table.schema().model;
    if (model == KeyModel::kUnique || model == KeyModel::kPrimary) return;
    binder_.FailAt(offset, ErrorCode::kUnsupported,
                   "UPDATE needs a UNIQUE or PRIMARY KEY table, and {} is {} KEY table; use DELETE "
                   "and INSERT in a transaction",
                   QuoteForMessage(table.name().ToString()),
                   model == KeyModel::kAggregate ? "an AGGREGATE" : "a DUPLICATE");
  }

  void RequireKeysOnly(const TableSchema& schema, const std::vector<ColumnId>& stored,
                       const ColumnSet& read, size_t offset) const {
    for (size_t c = 0; c < stored.size(); ++c) {
      if (IsKey(schema, c) || !read.Contains(stored[c])) continue;
      binder_.FailAt(offset, ErrorCode::kInvalid,
                     "rows of an AGGREGATE KEY table are deleted by key columns only, and {} is a "
                     "value column",
                     QuoteForMessage(schema.columns[c].name));
    }
  }

  void Join(QueryBinder::Source& target, const ast::TableExpression& others,
            const QueryBinder::Surroundings& outer) {
    QueryBinder::Source joined = binder_.BindTable(others, outer);
    const ScopeColumn& own = target.scope.columns()[0];
    for (const ScopeColumn& column : joined.scope.columns()) {
      if (column.table != own.table || column.database != own.database) continue;
      binder_.FailAt(others.offset, ErrorCode::kInvalid,
                     "{} is the table to change, and is joined already; leave it out here, or give "
                     "it another alias",
                     QuoteForMessage(own.table));
    }
    target.scope.Append(joined.scope);
    target.plan = builder_.Node(JoinOp(), std::move(target.plan), std::move(joined.plan));
  }

  // Every value sees the row as it was.
  void Assign(const ast::Modify& modify, const TableSchema& schema, const Scope& target,
              const QueryBinder::Frame& frame, std::vector<ExprPtr>& row) {
    std::vector<ast::Identifier> names;
    for (const auto& [column, value] : modify.assignments) {
      names.push_back({column->text, column->offset});
      if (target.columns()[0].IsUnder(column->qualifiers)) continue;
      binder_.FailAt(column->offset, ErrorCode::kInvalid, "SET assigns only columns of {}",
                     QuoteForMessage(target.columns()[0].table));
    }
    const std::vector<size_t> assigned = FindColumns(text_, schema, names);
    for (size_t c = 0; !modify.is_delete() && c < row.size(); ++c) {
      const ColumnSchema& column = schema.columns[c];
      if (!column.on_update_current_timestamp) continue;
      row[c] = MakeConstant(UpdateTimeOf(column, context_.now_micros), column.type);
    }
    for (size_t i = 0; i < assigned.size(); ++i) {
      const ColumnSchema& column = schema.columns[assigned[i]];
      if (IsKey(schema, assigned[i])) {
        binder_.FailAt(names[i].offset, ErrorCode::kInvalid,
                       "UPDATE cannot change the key column {}; use DELETE and INSERT in a "
                       "transaction",
                       QuoteForMessage(column.name));
      }
      const ast::Expression& syntax = *modify.assignments[i].value;
      const bool is_default = syntax.kind == ast::ExpressionKind::kDefault;
      ExprPtr value = is_default ? nullptr : binder_.Bind(syntax, frame);
      row[assigned[i]] = binder_.At(syntax.offset, [&] {
        if (!is_default && !column.generated_as.empty()) FailGeneratedIsGiven(column);
        return is_default ? DefaultOf(column, context_.now_micros)
                          : MakeStoreCast(std::move(value), column.type, column.name);
      });
    }
  }

  const StatementText& text_;
  const BindContext& context_;
  QueryBinder binder_;
  PlanBuilder& builder_;
};

BoundModify BindModify(const StatementText& text, const ast::Modify& modify,
                       const BindContext& context) {
  return ModifyBinder(text, context).Bind(modify);
}

ExprPtr BindDeleteCondition(const StatementText& text, const ast::Expression& condition,
                            const TableSnapshot& table, const BindContext& context) {
  return ModifyBinder(text, context).BindCondition(condition, table);
}

}  // namespace stele
