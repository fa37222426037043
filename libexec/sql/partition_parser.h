#pragma once

#include <memory>
#include <vector>

#include "libexec/sql/statement_syntax.h"
#include "libexec/sql/token_stream.h"

// Each takes its clause if that stands here, and otherwise gives null or no name.
namespace stele {

std::shared_ptr<const ast::PartitionBy> AcceptPartitionBy(TokenStream& in);
// A clause of ALTER TABLE.
std::shared_ptr<const ast::PartitionChange> AcceptPartitionChange(TokenStream& in);
// [TEMPORARY] PARTITION[S] {p | (p, ...)}
std::vector<ast::Identifier> AcceptPartitionNames(TokenStream& in, bool& temporary);

}  // namespace stele
