#pragma once

#include <cstdint>
#include <functional>

#include "libexec/plan/plan.h"
#include "libexec/plan/profile.h"

namespace stele {

// Takes a query's rows: batches of QueryPlan::output, never empty, numbered 0, 1, 2... in the
// result's order.
struct BatchConsumer {
  std::function<void(uint64_t position, const Batch& rows)> consume;
  // Whether threads may call it at once. Otherwise calls come one at a time, in order.
  bool concurrent = false;
};

// Runs a physical plan on the shared threads, streaming its result. If its tables are a cluster's,
// the other nodes take their parts.
void ExecutePlan(const QueryPlan& plan, const BatchConsumer& consumer, Profile* profile = nullptr);

class Execution;
// This node's part of that.
void ExecutePlan(const QueryPlan& plan, const BatchConsumer& consumer, Execution& execution);

}  // namespace stele
