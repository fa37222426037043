#pragma once

#include "libexec/sql/query_parser.h"
#include "libexec/sql/statement_syntax.h"
#include "libexec/sql/token_stream.h"

namespace stele {

// What follows the table's name in CREATE TABLE: the columns, then the clauses in any order.
void ParseTableDefinition(TokenStream& in, QueryParser& expressions, ast::CreateTable& create);

}  // namespace stele
