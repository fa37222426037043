#pragma once

#include <memory>

#include "libexec/plan/binder/binder.h"

namespace stele {

struct BoundModify {
  std::shared_ptr<const TableSnapshot> table;
  // On a keyed table it outputs each chosen row once, with all the table's columns: the new row, or
  // for a DELETE the key and the sequence. Otherwise it outputs the rows' positions.
  QueryPlan plan;
  // The scan that gives those positions, once it is handed a RowRemover's table. It is valid until
  // the plan is optimized, and null on a keyed table.
  ScanOp* positions_scan = nullptr;
};

BoundModify BindModify(const StatementText& text, const ast::Modify& modify,
                       const BindContext& context);

// A condition on one row of a table, without subqueries, by which rows are deleted. A column's id
// is its position in the schema.
ExprPtr BindDeleteCondition(const StatementText& text, const ast::Expression& condition,
                            const TableSnapshot& table, const BindContext& context);

}  // namespace stele
