#include "libexec/cluster/replicas/placement.h"

#include <map>
#include <set>
#include <tuple>

namespace stele {
namespace {

// Balancing waits while this many buckets for each backend are moving.
constexpr size_t kMostMovesPerBackend = 8;

using NodeSet = std::set<NodeId>;

NodeSet StayingNodes(const wire::Bucket& bucket) {
  NodeSet nodes;
  for (const wire::Replica& replica : bucket.replicas()) {
    if (!replica.is_leaving()) nodes.insert(replica.node());
  }
  return nodes;
}

// The buckets with this number, of the unit's tables that have one.
std::vector<wire::Bucket*> BucketsOfUnit(const PlacementUnit& unit, int number) {
  std::vector<wire::Bucket*> buckets;
  for (wire::Placement* table : unit) {
    if (number < table->buckets_size()) buckets.push_back(table->mutable_buckets(number));
  }
  return buckets;
}

bool IsSettled(const std::vector<wire::Bucket*>& buckets) {
  return std::ranges::all_of(buckets, [&](const wire::Bucket* bucket) {
    return StayingNodes(*bucket) == StayingNodes(*buckets[0]) &&
           std::ranges::none_of(bucket->replicas(), [](const wire::Replica& replica) {
             return replica.is_new() || replica.is_leaving();
           });
  });
}

// Counts the replicas that stay: of all tables, and of the unit at hand.
class ReplicaSpread {
 public:
  explicit ReplicaSpread(const std::vector<BackendState>& backends) {
    for (const BackendState& backend : backends) backends_[backend.id] = backend;
  }

  void AddTable(const wire::Placement& table) { Count(table, overall_); }

  void BeginUnit(const wire::Placement& widest, size_t tables) {
    weight_ = static_cast<int64_t>(tables);
    in_unit_.clear();
    Count(widest, in_unit_);
  }

  bool IsGivenUp(NodeId node) const {
    return !backends_.contains(node) || backends_.at(node).is_given_up;
  }
  bool IsUsable(NodeId node) const { return !IsGivenUp(node) && backends_.at(node).is_alive; }

  // The best backend outside `nodes`, and the worst inside.
  std::optional<NodeId> Emptiest(const NodeSet& nodes) {
    std::optional<NodeId> best;
    for (const auto& [node, backend] : backends_) {
      if (!nodes.contains(node) && (!best || Rank(node) < Rank(*best))) best = node;
    }
    return best;
  }
  NodeId Fullest(const NodeSet& nodes) {
    return *std::ranges::max_element(nodes, {}, [&](NodeId node) { return Rank(node); });
  }

  // Each such move lowers the sum of squares in the unit, or keeps that and lowers the overall one.
  bool IsWorthMoving(NodeId from, NodeId to) {
    const int64_t gap = in_unit_[from] - in_unit_[to];
    return gap > 1 || (gap == 1 && overall_[from] - overall_[to] > weight_);
  }

  void Add(NodeSet& nodes, NodeId node) {
    nodes.insert(node);
    ++in_unit_[node];
    overall_[node] += weight_;
  }
  void Remove(NodeSet& nodes, NodeId node) {
    nodes.erase(node);
    --in_unit_[node];
    overall_[node] -= weight_;
  }

 private:
  static void Count(const wire::Placement& table, std::map<NodeId, int64_t>& counts) {
    for (const wire::Bucket& bucket : table.buckets()) {
      for (const NodeId node : StayingNodes(bucket)) ++counts[node];
    }
  }

  std::tuple<bool, bool, int64_t, int64_t> Rank(NodeId node) {
    return {IsGivenUp(node), !IsUsable(node), in_unit_[node], overall_[node]};
  }

  std::map<NodeId, BackendState> backends_;
  std::map<NodeId, int64_t> overall_;
  std::map<NodeId, int64_t> in_unit_;
  int64_t weight_ = 1;
};

NodeSet ChooseNodes(NodeSet nodes, size_t copies, bool may_balance, ReplicaSpread& spread) {
  while (nodes.size() > copies) spread.Remove(nodes, spread.Fullest(nodes));
  for (;; may_balance = false) {
    const std::optional<NodeId> to = spread.Emptiest(nodes);
    if (!to || !spread.IsUsable(*to)) return nodes;
    if (nodes.size() == copies) {
      const NodeId from = spread.Fullest(nodes);
      const bool balances = may_balance && spread.IsUsable(from) && spread.IsWorthMoving(from, *to);
      if (!balances && !spread.IsGivenUp(from)) return nodes;
      spread.Remove(nodes, from);
    }
    spread.Add(nodes, *to);
  }
}

// Returns whether all of `nodes` have current replicas.
bool AimAt(const NodeSet& nodes, wire::Bucket& bucket) {
  for (wire::Replica& replica : *bucket.mutable_replicas()) {
    replica.set_is_leaving(!nodes.contains(replica.node()));
  }
  bool has_arrived = true;
  for (const NodeId node : nodes) {
    wire::Replica* replica = FindReplica(bucket, node);
    if (replica == nullptr) {
      replica = bucket.add_replicas();
      replica->set_node(node);
      replica->set_is_behind(true);
      replica->set_is_new(true);
    }
    has_arrived &= !replica->is_behind();
  }
  return has_arrived;
}

void DropLeaving(wire::Bucket& bucket) {
  auto& replicas = *bucket.mutable_replicas();
  replicas.erase(std::remove_if(replicas.begin(), replicas.end(),
                                [](const wire::Replica& replica) { return replica.is_leaving(); }),
                 replicas.end());
}

const wire::Placement& WidestOf(const PlacementUnit& unit) {
  return **std::ranges::max_element(unit, {}, &wire::Placement::buckets_size);
}

}  // namespace

void AddBuckets(wire::Placement& placement, uint32_t buckets, const wire::Placement* colocated,
                const std::vector<wire::Placement>& all,
                const std::vector<BackendState>& backends) {
  ReplicaSpread spread(backends);
  for (const wire::Placement& table : all) spread.AddTable(table);
  spread.BeginUnit(placement, 1);
  for (int number = placement.buckets_size(); number < static_cast<int>(buckets); ++number) {
    NodeSet nodes;
    if (colocated != nullptr && number < colocated->buckets_size()) {
      nodes = StayingNodes(colocated->buckets(number));
    }
    while (nodes.size() < placement.copies()) spread.Add(nodes, spread.Emptiest(nodes).value());
    wire::Bucket& bucket = *placement.add_buckets();
    for (const NodeId node : nodes) bucket.add_replicas()->set_node(node);
  }
}

void Rearrange(const std::vector<PlacementUnit>& units, const std::vector<BackendState>& backends) {
  ReplicaSpread spread(backends);
  size_t moves = 0;
  for (const PlacementUnit& unit : units) {
    for (const wire::Placement* table : unit) spread.AddTable(*table);
    for (int number = 0; number < WidestOf(unit).buckets_size(); ++number) {
      moves += IsSettled(BucketsOfUnit(unit, number)) ? 0 : 1;
    }
  }
  for (const PlacementUnit& unit : units) {
    const wire::Placement& widest = WidestOf(unit);
    spread.BeginUnit(widest, unit.size());
    const size_t copies = (*std::ranges::max_element(unit, {}, &wire::Placement::copies))->copies();
    for (int number = 0; number < widest.buckets_size(); ++number) {
      const std::vector<wire::Bucket*> buckets = BucketsOfUnit(unit, number);
      const bool may_balance = IsSettled(buckets) && moves < kMostMovesPerBackend * backends.size();
      const NodeSet before = StayingNodes(widest.buckets(number));
      const NodeSet nodes = ChooseNodes(before, copies, may_balance, spread);
      moves += nodes == before ? 0 : 1;
      bool has_arrived = std::ranges::all_of(nodes, [&](NodeId n) { return spread.IsUsable(n); });
      for (wire::Bucket* bucket : buckets) has_arrived &= AimAt(nodes, *bucket);
      if (!has_arrived) continue;
      for (wire::Bucket* bucket : buckets) DropLeaving(*bucket);
    }
  }
}

std::optional<int> FindUnsettledBucket(const PlacementUnit& unit) {
  for (int number = 0; number < WidestOf(unit).buckets_size(); ++number) {
    if (!IsSettled(BucketsOfUnit(unit, number))) return number;
  }
  return std::nullopt;
}

}  // namespace stele
