#pragma once

#include <vector>

#include "libexec/sql/query_parser.h"
#include "libexec/sql/statement_syntax.h"
#include "libexec/sql/token_stream.h"

namespace stele {

// Adds those of the list that follows the word PROPERTIES.
void ParseProperties(TokenStream& in, std::vector<ast::Property>& properties);

// What follows the table's name in CREATE TABLE: the columns, then the clauses in any order.
void ParseTableDefinition(TokenStream& in, QueryParser& expressions, ast::CreateTable& create);

// After DISTRIBUTED, which stands at `offset`.
ast::Distribution ParseDistribution(TokenStream& in, size_t offset);

}  // namespace stele
