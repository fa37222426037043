#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/placement.h"

namespace stele {

// A dropped table keeps its place for as long as it can be recovered, or is read.
bool IsDropped(const CatalogState& records, const wire::Placement& table);

// What only the elected node does: it moves and repairs replicas, and keeps etcd small.
// One thread drives it.
class Leader {
 public:
  Leader(const Peers& peers, Etcd& etcd, std::chrono::milliseconds repair_after)
      : peers_(peers), etcd_(etcd), repair_after_(repair_after) {}

  // Does nothing on another node.
  void Lead();

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<BackendState> Backends(const CatalogState& cluster, const Roll& roll);

  const Peers& peers_;
  Etcd& etcd_;
  const std::chrono::milliseconds repair_after_;
  std::map<NodeId, Clock::time_point> down_since_;
  // What it last found nothing to do for.
  uint64_t settled_index_ = 0;
  std::vector<BackendState> settled_backends_;
  int64_t revision_to_compact_ = 0;
  Clock::time_point compacted_at_;
};

// Groups `tables` into the units that move together. The first are those of
// ListColocationGroups, in its order.
std::vector<PlacementUnit> UnitsOf(const CatalogState& records,
                                   std::vector<wire::Placement>& tables);

}  // namespace stele
