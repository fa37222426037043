#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "libexec/sql/query_syntax.h"
#include "libexec/sql/script.h"

namespace stele {

// The literal that a ? stands for. It enters the syntax tree, and is never read as SQL.
struct PlaceholderValue {
  ast::ExpressionKind kind = ast::ExpressionKind::kNull;
  std::string text = {};
  DataType type = {};  // For kTypedLiteral.
};

// A prepared statement's ? marks, in the order of its text.
struct Placeholders {
  std::vector<size_t> offsets;
  std::vector<PlaceholderValue> values;

  // With every value NULL.
  static Placeholders In(const StatementText& statement);
  // REQUIRES: one of `offsets`.
  const PlaceholderValue& At(size_t offset) const;
};

}  // namespace stele
