#pragma once

#include "libexec/cluster/query/plan_sites.h"
#include "libexec/cluster/query/query_links.h"
#include "libexec/operators/execute.h"

namespace stele {

// Runs this node's part of each of the plan's fragments. Only the coordinator's consumer gets rows.
void RunFragments(const QueryPlan& plan, const TabletAssignment& assignment, const PlanSites& sites,
                  QueryLinks& links, const BatchConsumer& consumer, Profile* profile);

}  // namespace stele
