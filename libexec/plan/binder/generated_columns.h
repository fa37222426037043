#pragma once

#include <cstddef>
#include <vector>

#include "libexec/expr/expr.h"
#include "libexec/sql/script.h"
#include "libexec/sql/statement_syntax.h"
#include "libstore/catalog/table_schema.h"

namespace stele {

struct GeneratedColumn {
  size_t position = 0;
  ExprPtr value;  // Of the column's type. A column's id is its position in the schema.
};

// In the table's order, in which each reads only earlier ones. Throws if one breaks a rule.
std::vector<GeneratedColumn> BindGeneratedColumns(const TableSchema& schema);

// The same checks, with errors placed in the statement that `schema` came from.
void CheckGeneratedColumns(const StatementText& text, const ast::CreateTable& create,
                           const TableSchema& schema);

// For a statement that gives the column a value.
[[noreturn]] void FailGeneratedIsGiven(const ColumnSchema& column);

}  // namespace stele
