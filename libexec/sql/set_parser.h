#pragma once

#include "libexec/sql/query_parser.h"
#include "libexec/sql/statement_syntax.h"

namespace stele {

// One of SET's: [SESSION] name = value.
ast::Set::Assignment ParseAssignment(TokenStream& in, QueryParser& expressions);

}  // namespace stele
