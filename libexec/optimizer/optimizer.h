#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libexec/plan/plan.h"

namespace stele {

struct ViewCandidate;

struct OptimizerOptions {
  std::vector<std::string> disabled_passes;
  uint32_t nodes = 1;
  // Every join that can use this strategy does, whatever it costs.
  std::optional<JoinStrategy> forced_strategy = {};
  std::optional<AggregateOp::Phases> forced_phases = {};
  // The materialized views that may answer a query over these tables. Null: no rewrite.
  std::function<std::vector<ViewCandidate>(const std::vector<const TableSnapshot*>& tables)>
      find_views = {};
  // Whether every view's decision is wanted with its reason, which takes longer.
  bool explains = false;
  // The value of distribute_queries. Unless it is "never", 1 node stands for a cluster's own
  // number.
  std::string distribution = "auto";
};

// The passes that can be switched off, in the order in which they run.
std::vector<std::string> OptionalPassNames();

// Turns the binder's plan into a physical one with the same result and the same output types.
void Optimize(QueryPlan& plan, const OptimizerOptions& options);

}  // namespace stele
