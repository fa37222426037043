#pragma once

#include <string>
#include <vector>

#include "libexec/plan/binder/binder.h"
#include "libstore/table/alter_table.h"

namespace stele {

struct BoundAlteration {
  Alteration alteration;
  std::vector<std::string> warnings;
};

// Applies the statement's changes of definition to `schema`, in their order.
BoundAlteration BindAlteration(const StatementText& text, const ast::AlterTable& alter,
                               const TableSchema& schema, const BindContext& context);

}  // namespace stele
