#pragma once

#include <cstddef>
#include <vector>

#include "libexec/sql/query_syntax.h"
#include "libexec/sql/script.h"
#include "libstore/catalog/table_schema.h"

namespace stele {

// The positions of the named columns. An unknown or repeated name is an error with its place.
std::vector<size_t> FindColumns(const StatementText& text, const TableSchema& schema,
                                const std::vector<ast::Identifier>& names);

}  // namespace stele
