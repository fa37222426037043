#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libexec/cluster/query/tablet_assignment.h"

// Where each operator of a physical plan has rows, and where they go next. Every node works this
// out for itself, and comes to the same result.
namespace stele {

inline bool IsAmongRanks(NodeRank rank, const NodeRanks& ranks) {
  return std::ranges::binary_search(ranks, rank);
}

struct RowMove {
  enum class Kind : uint8_t {
    kCopy,    // Each row to all of `to`.
    kMerge,   // To one node, in the order of the sort that is `by`.
    kHash,    // Each row to one of `to`, by its keys' hash.
    kBucket,  // To the node that reads its keys' bucket, for the join that is `by`.
  };
  Kind kind = Kind::kCopy;
  NodeRanks from;
  NodeRanks to;
  std::vector<ExprPtr> keys = {};
  const PlanNode* by = nullptr;
  uint32_t stream = 0;  // Names it in messages.
};

struct OperatorSite {
  NodeRanks holders;  // Of its rows, before they move.
  // Each holder runs all of the tree by itself, and the nodes below have no sites.
  bool is_whole = false;
  std::optional<RowMove> move = {};
  // An aggregate's, between its phases. It has a further stream for each of its functions.
  std::optional<RowMove> groups = {};

  // The streams of the tree, of which the last may be that of `move`.
  uint32_t first_stream = 0;
  uint32_t end_stream = 0;
  // The runtime filters that pass from above the moves to scans below them.
  std::vector<uint32_t> crossing_filters = {};
};

// A runtime filter that serves scans on other nodes than those that made it.
struct CrossingFilter {
  const PlanNode* join = nullptr;
  NodeRanks complete;  // Those whose own join has all the keys.
  RowMove keys;        // To the others that need them.
};

struct PlanSites {
  std::unordered_map<const PlanNode*, OperatorSite> operators;
  std::map<uint32_t, CrossingFilter> filters;      // By HashJoinOp::filter_id.
  std::set<std::pair<NodeRank, NodeRank>> routes;  // Between which rows may move, lower first.
};

// The shared plans' nodes and then the plan's own, children first.
std::vector<const PlanNode*> NodesOf(const QueryPlan& plan);

// REQUIRES: a plan for several nodes.
PlanSites PlaceOperators(const QueryPlan& plan, const TabletAssignment& assignment);

}  // namespace stele
