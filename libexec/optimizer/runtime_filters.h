#pragma once

#include "libexec/plan/plan.h"

namespace stele {

// Sends each hash join's build keys to the scans under its probe side, where the join drops probe
// rows that match nothing. REQUIRES: a physical plan.
void AddRuntimeFilters(QueryPlan& plan);

}  // namespace stele
