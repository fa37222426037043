#pragma once

#include <optional>
#include <vector>

#include "libexec/plan/binder/binder.h"

// The parts of CREATE TABLE that ALTER TABLE shares.
namespace stele {

ColumnSchema BindColumnDefinition(const StatementText& text, const ast::ColumnDefinition& syntax,
                                  const BindContext& context);

// As ORDER BY does. REQUIRES: the schema has its key.
void SetSortKey(std::vector<size_t> order, TableSchema& schema);

// Sets the bucket columns and their count. REQUIRES: the schema has its columns and its key.
void BindDistribution(const StatementText& text, const std::optional<ast::Distribution>& syntax,
                      TableSchema& schema);

}  // namespace stele
