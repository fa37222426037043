#pragma once

#include <cstddef>

#include "libexec/sql/script.h"
#include "libexec/sql/statement_syntax.h"

namespace stele {

inline constexpr size_t kMaxStatementBytes = size_t{256} << 20;
// Parentheses, calls, subqueries and views inside one another.
inline constexpr size_t kMaxNesting = 200;
// Operators applied one to the result of another, as in a + b + c. AND and OR chains count once.
inline constexpr size_t kMaxExpressionHeight = 1000;
inline constexpr size_t kMaxJoinedTables = 128;  // In one FROM clause.

struct Placeholders;

struct ParseOptions {
  bool pipes_as_concat = false;
  bool ansi_quotes = false;                    // Double quotes make a name.
  const Placeholders* placeholders = nullptr;  // Without them, ? is refused.
};

// One statement, with or without its semicolon. Errors have their place (see place.h): kSyntax,
// kUnsupported for SQL that Stele knows and refuses, kInvalid for a bad type, and kLimitExceeded.
ast::Statement Parse(const StatementText& text, const ParseOptions& options = {});

}  // namespace stele
