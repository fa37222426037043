#pragma once

#include <string>
#include <vector>

#include "libexec/sql/script.h"
#include "libexec/sql/statement_syntax.h"
#include "libstore/catalog/table_schema.h"

namespace stele {

// Checks the properties, records them in the schema and applies those that have an effect. Returns
// a warning for each unknown one. REQUIRES: the schema has its columns.
std::vector<std::string> ApplyProperties(const StatementText& text,
                                         const std::vector<ast::Property>& properties,
                                         TableSchema& schema);

}  // namespace stele
