#include <numeric>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/literals.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/binder/schema_names.h"
#include "libexec/plan/binder/values_builder.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

class InsertBinder {
 public:
  InsertBinder(const StatementText& text, const ast::Insert& insert, const BindContext& context)
      : text_(text),
        insert_(insert),
        now_micros_(context.now_micros),
        binder_(text, context),
        table_(binder_.FindTable(insert.table)),
        schema_(table_->schema()),
        targets_(FindColumns(text, schema_, insert.columns)) {
    if (targets_.empty()) {
      targets_.resize(schema_.columns.size());
      std::iota(targets_.begin(), targets_.end(), 0);
    }
  }

  BoundInsert Run() {
    std::vector<ExprPtr> columns =
        WithPlace(text_, insert_.table.offset, [&] { return Omitted(); });
    const ast::Query& query = *insert_.source;
    const auto* values = std::get_if<ast::Values>(&query.body);
    const bool plain_values = values != nullptr && query.with.empty() && query.order_by.empty() &&
                              !query.limit && !query.skip;
    Relation source = plain_values ? BindRows(*values) : binder_.BindQuery(query);
    CheckWidth(source.ids.size(), "the query", query.offset);

    PlanBuilder& builder = binder_.builder();
    for (size_t i = 0; i < targets_.size(); ++i) {
      const ColumnSchema& column = schema_.columns[targets_[i]];
      columns[targets_[i]] = WithPlace(text_, query.offset, [&] {
        return MakeStoreCast(builder.Read(source.ids[i]), column.type, column.name);
      });
    }
    std::vector<ColumnId> output;
    PlanPtr root = builder.Project(std::move(source.plan), columns, schema_.ColumnNames(), output);
    return {table_->name(), builder.Finish(std::move(root), std::move(output))};
  }

 private:
  // For each of the table's columns, its default if the statement leaves it out, and else null.
  std::vector<ExprPtr> Omitted() const {
    std::vector<bool> given(schema_.columns.size());
    for (const size_t position : targets_) given[position] = true;
    std::vector<ExprPtr> defaults(given.size());
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i]) continue;
      const ColumnSchema& column = schema_.columns[i];
      if (schema_.sequence_column == i && column.default_kind != DefaultKind::kCurrentTimestamp) {
        Fail(ErrorCode::kInvalid,
             "the sequence column {} decides which row of a key wins; give it a value",
             QuoteForMessage(column.name));
      }
      defaults[i] = DefaultOf(column, now_micros_);
    }
    return defaults;
  }

  void CheckWidth(size_t width, std::string_view what, size_t offset) const {
    if (width == targets_.size()) return;
    FailAt(text_, offset, ErrorCode::kInvalid,
           fmt::format("{} has {} value{}, but {} has {} column{}", what, width,
                       width == 1 ? "" : "s", insert_.columns.empty() ? "the table" : "the list",
                       targets_.size(), targets_.size() == 1 ? "" : "s"));
  }

  // Each value goes straight to its column's type, whatever the other rows hold.
  Relation BindRows(const ast::Values& values) {
    std::vector<std::string> names;
    std::vector<DataType> types;
    for (const size_t position : targets_) {
      names.push_back(schema_.columns[position].name);
      types.push_back(schema_.columns[position].type);
    }
    ValuesBuilder rows(binder_.builder(), std::move(names), std::move(types));
    std::vector<ExprPtr> cells(targets_.size());
    for (size_t r = 0; r < values.rows.size(); ++r) {
      const ast::Values::Row& row = values.rows[r];
      CheckWidth(row.cells.size(), fmt::format("row {}", r + 1), row.offset);
      SubqueryJoins subqueries;
      for (size_t i = 0; i < cells.size(); ++i) {
        const ast::Expression& cell = *row.cells[i];
        const ColumnSchema& column = schema_.columns[targets_[i]];
        const bool is_default = cell.kind == ast::ExpressionKind::kDefault;
        ExprPtr value = is_default ? nullptr : binder_.BindStandalone(cell, "VALUES", &subqueries);
        try {
          cells[i] = Stored(is_default ? DefaultOf(column, now_micros_) : std::move(value), column);
        } catch (const Error& error) {
          FailAt(text_, cell.offset, error.code(), fmt::format("row {}: {}", r + 1, error.what()));
        }
      }
      rows.AddRow(cells, std::move(subqueries));
    }
    return rows.Finish();
  }

  // A constant, unless it holds a subquery.
  static ExprPtr Stored(ExprPtr value, const ColumnSchema& column) {
    ExprPtr stored = MakeStoreCast(std::move(value), column.type, column.name);
    if (stored->kind != ExprKind::kConstant) {
      if (!ColumnsOf(stored).empty()) return stored;
      stored = MakeConstant(EvaluateConstant(stored), column.type);
    }
    if (stored->value.is_null() && !column.nullable) {
      Fail(ErrorCode::kBadInput, "column {} is NOT NULL; give it a value",
           QuoteForMessage(column.name));
    }
    return stored;
  }

  const StatementText& text_;
  const ast::Insert& insert_;
  int64_t now_micros_;
  QueryBinder binder_;
  std::shared_ptr<const TableSnapshot> table_;
  const TableSchema& schema_;
  std::vector<size_t> targets_;  // The columns that the statement gives, in its order.
};

}  // namespace

BoundInsert BindInsert(const StatementText& text, const ast::Insert& insert,
                       const BindContext& context) {
  return InsertBinder(text, insert, context).Run();
}

}  // namespace stele
