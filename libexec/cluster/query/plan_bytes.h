#pragma once

#include <optional>
#include <string>

#include "libexec/cluster/query/tablet_assignment.h"
#include "libexec/operators/batch_bytes.h"

// A physical plan as another node needs it. It lacks names, and the rows of sources and values,
// which only the coordinator reads.
namespace stele {

struct ReceivedPlan {
  QueryPlan plan;
  TabletAssignment assignment;
};

// Nothing if it calls a function that only this process knows.
// REQUIRES: the cluster knows each table's version.
std::optional<std::string> WritePlan(const QueryPlan& plan, const TabletAssignment& assignment,
                                     const Cluster& cluster);
// Throws Error(kIo) if the bytes are malformed, or this node cannot read the plan's versions.
ReceivedPlan ReadPlan(WireReader& in, Cluster& cluster);

}  // namespace stele
