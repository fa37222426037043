#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "libexec/cluster/cluster.h"
#include "libexec/plan/plan.h"

namespace stele {

// A node's place among those of one query.
using NodeRank = uint32_t;
using NodeRanks = std::vector<NodeRank>;  // Ascending.
inline constexpr NodeRank kCoordinator = 0;

// Which nodes run a query, and which of them reads what.
struct TabletAssignment {
  struct Table {
    std::vector<NodeRank> readers;  // By bucket. The tables of a colocation group agree.
    NodeRanks copies;               // Those that hold all that the query reads of it.
  };

  std::vector<NodeId> nodes;         // By rank.
  std::map<uint64_t, Table> tables;  // By id.
  // Whether little work is kept on few nodes, and done twice where that saves an exchange.
  bool takes_shortcuts = true;
};

// Gives each bucket that the scans may read to a node with a current replica that is not `avoided`,
// or else to the coordinator. REQUIRES: the cluster knows each table's version.
TabletAssignment AssignTablets(const Cluster& cluster, const ColumnRegistry& columns,
                               std::span<const ScanOp* const> scans,
                               const std::set<NodeId>& avoided, bool takes_shortcuts);

}  // namespace stele
