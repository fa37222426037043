#pragma once

#include "libexec/server/server_context.h"
#include "libexec/session/statements.h"

namespace stele {

// As Execute. Operators spill within what is free when they start, so many that start together can
// still run out of memory. Such a query then runs again, one at a time and when there is room; but
// not once a row has gone out, or if no other statement ran beside it.
StatementResult ExecuteInCrowd(const ast::QueryStatement& query, const StatementContext& context,
                               const ServerContext& server);

}  // namespace stele
