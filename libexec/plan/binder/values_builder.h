#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "libexec/plan/binder/plan_builder.h"
#include "libexec/plan/binder/query_binder.h"
#include "libstore/column/column_builder.h"

namespace stele {

// Turns the rows of VALUES into a plan that keeps their order. Constant rows go into batches, and
// any other row is a query of its own.
class ValuesBuilder {
 public:
  ValuesBuilder(PlanBuilder& builder, std::vector<std::string> names, std::vector<DataType> types);

  // REQUIRES: the cells have the columns' types.
  void AddRow(const std::vector<ExprPtr>& cells, SubqueryJoins subqueries);
  // REQUIRES: at least one row.
  Relation Finish();

 private:
  std::vector<ColumnId> NewColumns();
  void FlushConstantRows();

  PlanBuilder& builder_;
  std::vector<std::string> names_;
  std::vector<DataType> types_;
  std::vector<ColumnBuilder> constant_rows_;
  std::vector<PlanPtr> parts_;
  std::vector<std::vector<ColumnId>> part_columns_;
};

}  // namespace stele
