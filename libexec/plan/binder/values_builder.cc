#include "libexec/plan/binder/values_builder.h"

#include <algorithm>
#include <utility>

namespace stele {

ValuesBuilder::ValuesBuilder(PlanBuilder& builder, std::vector<std::string> names,
                             std::vector<DataType> types)
    : builder_(builder), names_(std::move(names)), types_(std::move(types)) {
  for (const DataType type : types_) constant_rows_.emplace_back(type.physical());
}

void ValuesBuilder::AddRow(const std::vector<ExprPtr>& cells, SubqueryJoins subqueries) {
  const auto is_constant = [](const ExprPtr& cell) { return cell->kind == ExprKind::kConstant; };
  if (std::ranges::all_of(cells, is_constant)) {
    for (size_t i = 0; i < cells.size(); ++i) constant_rows_[i].Append(cells[i]->value);
    return;
  }
  FlushConstantRows();
  PlanPtr input = builder_.JoinSubqueries(builder_.OneRow(), std::move(subqueries));
  parts_.push_back(builder_.Project(std::move(input), cells, names_, part_columns_.emplace_back()));
}

std::vector<ColumnId> ValuesBuilder::NewColumns() {
  std::vector<ColumnId> ids;
  for (size_t i = 0; i < types_.size(); ++i)
    ids.push_back(builder_.AddColumn(names_[i], types_[i]));
  return ids;
}

void ValuesBuilder::FlushConstantRows() {
  ValuesOp values;
  values.rows.rows = constant_rows_[0].size();
  if (values.rows.rows == 0) return;
  values.columns = NewColumns();
  for (ColumnBuilder& column : constant_rows_) values.rows.columns.push_back(column.Finish());
  part_columns_.push_back(values.columns);
  parts_.push_back(builder_.Node(std::move(values)));
}

Relation ValuesBuilder::Finish() {
  FlushConstantRows();
  if (parts_.size() == 1) return {std::move(parts_[0]), part_columns_[0], names_};
  const std::vector<ColumnId> ids = NewColumns();
  return {builder_.Node(UnionAllOp{ids, std::move(part_columns_)}, std::move(parts_)), ids, names_};
}

}  // namespace stele
