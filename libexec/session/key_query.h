#pragma once

#include <optional>

#include "libexec/session/statements.h"

namespace stele {

// Answers "SELECT columns FROM table WHERE key = literal AND ..." from the key index, since
// planning it would cost more than running it. Returns nothing, and has written nothing, for any
// other query and wherever a name or a literal needs the binder's judgement.
std::optional<StatementResult> AnswerByKey(const ast::Query& query,
                                           const StatementContext& context);

}  // namespace stele
