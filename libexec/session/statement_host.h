#pragma once

#include <functional>
#include <optional>

#include "libexec/session/statements.h"
#include "libexec/sql/placeholders.h"

namespace stele {

// What a server adds to a session's run of one statement.
struct StatementHost {
  const Placeholders* placeholders = nullptr;
  // Sees the statement before the session does. It may refuse it, change it, or run it instead.
  std::function<std::optional<StatementResult>(ast::Statement&, const StatementContext&)> intercept;
  // Whether an open transaction goes on if the statement fails. `intercept` may change it.
  bool spares_transaction = false;
};

}  // namespace stele
