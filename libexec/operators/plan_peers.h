#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "libexec/operators/execution.h"

namespace stele {

// The other nodes of a cluster that run the same plan. Each goes through all of it in the same
// order, over its own rows, so they meet wherever rows move.
class PlanPeers {
 public:
  using ProduceInto = std::function<bool(const Pipeline& out)>;

  virtual ~PlanPeers() = default;

  // Stands around every operator: has `here` run it if this node has a part in it, and moves its
  // rows to the nodes that need them.
  virtual bool Produce(const Request& request, const std::function<bool(const Request&)>& here) = 0;

  // Whether the others wait for this node to run the tree, even if it wants none of its rows.
  virtual bool NeedsRunOf(const PlanNode& tree) const = 0;
  // Tells all nodes that no more rows of the tree are wanted. From any thread.
  virtual void Abandon(const PlanNode& tree) = 0;

  // Those that this node reads, ascending.
  virtual const std::vector<uint32_t>& BucketsOf(const TableSnapshot& table) const = 0;

  // Whether the aggregate's groups may each have rows on several nodes.
  virtual bool SplitsGroupsOf(const PlanNode& aggregate) const = 0;
  // Brings together the rows whose first `keys` columns are equal, and sends this node's share to
  // `out`. An aggregate may do so for each `feed` up to the number of its functions.
  virtual void MoveGroups(const PlanNode& aggregate, size_t feed, size_t keys,
                          std::span<const Physical> physicals, const ProduceInto& produce,
                          const Pipeline& out) = 0;
};

// Whether an operator that has no use for the tree's rows may leave it unrun.
inline bool MaySkip(const Execution& execution, const PlanNode& tree) {
  return execution.peers == nullptr || execution.bucket || !execution.peers->NeedsRunOf(tree);
}

// Null for all.
inline const std::vector<uint32_t>* OwnBucketsOf(const Execution& execution,
                                                 const TableSnapshot& table) {
  return execution.peers == nullptr ? nullptr : &execution.peers->BucketsOf(table);
}

}  // namespace stele
