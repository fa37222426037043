#pragma once

#include <cstdint>
#include <optional>

#include "libexec/explain/plan_description.h"
#include "libexec/session/statements.h"

namespace stele {

struct ExplainOptions {
  bool analyze = false;                // Runs the query, and drops its rows.
  std::optional<uint32_t> nodes = {};  // Overrides the setting plan_nodes.
  uint32_t default_nodes = 1;          // For when that setting is 1.
};

// For a query, INSERT, UPDATE or DELETE, or an EXPLAIN of one. Refuses other statements.
PlanDescription DescribeStatement(const ast::Statement& statement, const StatementContext& context,
                                  const ExplainOptions& options);

// Runs a query as Execute does, and describes it as EXPLAIN ANALYZE does.
PlanDescription ProfileQuery(const ast::Query& query, const StatementContext& context,
                             StatementResult& result);

}  // namespace stele
