#pragma once

#include <cstdint>
#include <vector>

#include "libexec/cluster/catalog/cluster_records.h"

// Where replicas belong. Nothing here does I/O.
namespace stele {

struct BackendState {
  NodeId id = 0;
  bool is_alive = true;
  bool is_given_up = false;  // Decommissioned, or down for too long: its replicas are made anew.

  bool operator==(const BackendState&) const = default;
};

// Gives `placement` at least `buckets`, each with current replicas, since they are empty. They
// follow `colocated`, if that has them, and otherwise go where `all` leaves the most room.
// REQUIRES: there are enough backends.
void AddBuckets(wire::Placement& placement, uint32_t buckets, const wire::Placement* colocated,
                const std::vector<wire::Placement>& all, const std::vector<BackendState>& backends);

// Tables that move together, oldest first: a colocation group, or one table.
using PlacementUnit = std::vector<wire::Placement*>;

// Takes the next step towards each bucket's full number of replicas, spread evenly over backends
// that are not given up. A replica moves in three steps: a new one is added, its node catches up,
// and the old one goes.
void Rearrange(const std::vector<PlacementUnit>& units, const std::vector<BackendState>& backends);

// The first bucket in which the tables' replicas differ or are moving, if any.
std::optional<int> FindUnsettledBucket(const PlacementUnit& unit);

}  // namespace stele
