#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libexec/expr/expr.h"
#include "libstore/table/transaction.h"

namespace stele {

// The part of a table that a load replaces: the rows that meet a SQL condition.
class OverwrittenRows {
 public:
  // An Error about the condition points into its text.
  OverwrittenRows(std::shared_ptr<const TableSnapshot> table, const std::string& condition);

  void RemoveStored(Transaction& transaction) const;
  // Throws Error(kBadInput) for a row that does not meet the condition. `rows` begins with all the
  // table's columns. Threads may call it at once.
  void RequireInside(const Batch& rows) const;

 private:
  const std::shared_ptr<const TableSnapshot> table_;
  ExprPtr condition_;
  std::vector<ColumnId> columns_;  // Those that it reads, by their positions.
};

}  // namespace stele
