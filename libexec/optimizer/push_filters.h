#pragma once

#include "libexec/optimizer/rewriting.h"

namespace stele {

// The rows of `node` that meet `conditions`, with those and the tree's own as far down as they go.
// REQUIRES: no condition is volatile.
PlanPtr PushConditions(PlanPtr node, Conditions conditions, const ColumnRegistry& registry);

}  // namespace stele
