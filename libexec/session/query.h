#pragma once

#include <vector>

#include "libexec/plan/binder/binder.h"
#include "libexec/plan/profile.h"
#include "libexec/session/session.h"

namespace stele {

std::vector<ResultColumn> ResultColumnsOf(const BoundQuery& query);

// Runs an optimized plan, and writes its rows.
StatementResult AnswerQuery(const QueryPlan& plan, const std::vector<ResultColumn>& columns,
                            ResultWriter& results, Profile* profile = nullptr);

}  // namespace stele
