#pragma once

#include "libexec/sql/query_parser.h"
#include "libexec/sql/statement_syntax.h"
#include "libexec/sql/token_stream.h"

namespace stele {

// What follows ALTER.
ast::AlterTable ParseAlterTable(TokenStream& in, QueryParser& expressions);

}  // namespace stele
