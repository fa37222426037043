#pragma once

#include <string>
#include <vector>

#include "libexec/plan/plan.h"

namespace stele {

struct OptimizerOptions {
  std::vector<std::string> disabled_passes;
};

// The passes that can be switched off, in the order in which they run.
std::vector<std::string> OptionalPassNames();

// Turns the binder's plan into a physical one with the same result and the same output types.
void Optimize(QueryPlan& plan, const OptimizerOptions& options);

}  // namespace stele
