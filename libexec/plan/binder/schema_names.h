#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "libexec/expr/expr.h"
#include "libexec/sql/query_syntax.h"
#include "libexec/sql/script.h"
#include "libstore/catalog/table_schema.h"

namespace stele {

// The positions of the named columns. An unknown or repeated name is an error with its place.
std::vector<size_t> FindColumns(const StatementText& text, const TableSchema& schema,
                                const std::vector<ast::Identifier>& names);

// What a write stores in a column that it leaves out. Throws, without a place, if it must be given.
ExprPtr DefaultOf(const ColumnSchema& column, int64_t now_micros);

std::vector<std::string> TextsOf(const std::vector<ast::Identifier>& names);

}  // namespace stele
