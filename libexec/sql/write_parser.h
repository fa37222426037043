#pragma once

#include <optional>

#include "libexec/sql/query_parser.h"
#include "libexec/sql/write_syntax.h"

namespace stele {

// After the table's name: its partitions and the label.
void ParseInsertTarget(TokenStream& in, ast::InsertTarget& target);
void AcceptLabel(TokenStream& in, ast::InsertTarget& target);

// Whether UPDATE or DELETE stands here, or after the WITH clause that does.
bool AtModify(const TokenStream& in);
ast::Modify ParseModify(TokenStream& in, QueryParser& queries);

// After TRUNCATE.
ast::Truncate ParseTruncate(TokenStream& in);
std::optional<ast::TransactionControl> AcceptTransactionControl(TokenStream& in);

}  // namespace stele
