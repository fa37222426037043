#include <limits>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "libexec/optimizer/join_graph.h"
#include "libexec/optimizer/passes.h"

namespace stele {
namespace {

// The sets that the exhaustive search may look at before it gives way to the greedy one.
constexpr size_t kSearchBudget = 30000;

// The relations up to and including this one.
RelationSet UpTo(size_t relation) { return OnlyRelation(relation) | (OnlyRelation(relation) - 1); }

struct SetHash {
  size_t operator()(RelationSet set) const {
    return static_cast<size_t>(set + (set >> 64) * 1000003);
  }
};

// Finds the cheapest bushy tree without needless cross products, by dynamic programming over the
// pairs of connected subgraphs (Moerkotte and Neumann).
class JoinSearch {
 public:
  explicit JoinSearch(JoinGraph& graph) : graph_(graph) {
    for (size_t i = 0; i < graph.size(); ++i) {
      best_[OnlyRelation(i)] = {graph.SizeOf(OnlyRelation(i)), 0, 0};
    }
  }

  PlanPtr Run() {
    for (size_t i = graph_.size(); i-- > 0;) {
      PairWithComplements(OnlyRelation(i));
      Grow(OnlyRelation(i), UpTo(i), [&](RelationSet set) { PairWithComplements(set); });
    }
    return Build(JoinGreedily(SolvedParts()));
  }

 private:
  struct Best {
    InputSize size;
    double cost = std::numeric_limits<double>::infinity();
    RelationSet left = 0;
  };

  bool exhausted() const { return steps_ > kSearchBudget; }

  // Visits each joinable set that extends `set` by connected relations outside `excluded`.
  template <typename Visit>
  void Grow(RelationSet set, RelationSet excluded, const Visit& visit) {
    const RelationSet frontier = graph_.Neighbours(set) & ~excluded;
    const auto next = [&](RelationSet subset) { return (subset - frontier) & frontier; };
    for (RelationSet added = next(0); added != 0 && !exhausted(); added = next(added)) {
      ++steps_;
      if (best_.contains(set | added)) visit(set | added);
    }
    for (RelationSet added = next(0); added != 0 && !exhausted(); added = next(added)) {
      Grow(set | added, excluded | frontier, visit);
    }
  }

  void PairWithComplements(RelationSet set) {
    const RelationSet excluded = set | UpTo(FirstRelation(set));
    const RelationSet frontier = graph_.Neighbours(set) & ~excluded;
    for (RelationSet rest = frontier; rest != 0; rest &= rest - 1) {
      const size_t start = FirstRelation(rest);
      ++steps_;
      Consider(set, OnlyRelation(start));
      Grow(OnlyRelation(start), excluded | (frontier & UpTo(start)),
           [&](RelationSet other) { Consider(set, other); });
    }
  }

  // Records the join of two solved sets if it is the best for their union. False if not allowed.
  bool Consider(RelationSet left, RelationSet right) {
    if (graph_.IsAttached(left)) std::swap(left, right);
    if (!graph_.CanJoin(left, right)) return false;
    const auto [entry, added] = best_.try_emplace(left | right);
    Best& best = entry->second;
    if (added) best.size = graph_.SizeOf(left | right);
    const Best& a = best_.at(left);
    const Best& b = best_.at(right);
    const double cost = a.cost + b.cost + OutputCost(best.size) +
                        graph_.JoinCost(left, a.size, right, b.size, best.size.rows);
    if (added || cost < best.cost) {
      best.cost = cost;
      best.left = left;
    }
    return true;
  }

  // The graph's connected components, or the single relations of one that is not solved.
  std::vector<RelationSet> SolvedParts() const {
    std::vector<RelationSet> parts;
    for (RelationSet rest = UpTo(graph_.size() - 1); rest != 0;) {
      RelationSet part = OnlyRelation(FirstRelation(rest));
      RelationSet component = part;
      while (const RelationSet more = graph_.Neighbours(component)) component |= more;
      if (!exhausted() && best_.contains(component)) part = component;
      parts.push_back(part);
      rest &= ~part;
    }
    return parts;
  }

  // Joins next the two parts with the smallest result, and connected ones before any others.
  RelationSet JoinGreedily(std::vector<RelationSet> parts) {
    while (parts.size() > 1) {
      std::optional<std::tuple<bool, double, size_t, size_t>> chosen;
      for (size_t i = 0; i < parts.size(); ++i) {
        const RelationSet neighbours = graph_.Neighbours(parts[i]);
        for (size_t j = i + 1; j < parts.size(); ++j) {
          const bool crosses = (neighbours & parts[j]) == 0;
          if ((crosses && chosen && !std::get<0>(*chosen)) || !Consider(parts[i], parts[j]))
            continue;
          const std::tuple candidate(crosses, best_.at(parts[i] | parts[j]).size.rows, i, j);
          if (!chosen || candidate < *chosen) chosen = candidate;
        }
      }
      const auto [crosses, rows, i, j] = chosen.value();
      parts[i] |= parts[j];
      parts.erase(parts.begin() + static_cast<ptrdiff_t>(j));
    }
    return parts[0];
  }

  PlanPtr Build(RelationSet set) {
    const RelationSet left = best_.at(set).left;
    if (left == 0) return graph_.TakeRelation(FirstRelation(set));
    return graph_.Join(left, Build(left), set & ~left, Build(set & ~left));
  }

  JoinGraph& graph_;
  std::unordered_map<RelationSet, Best, SetHash> best_;
  size_t steps_ = 0;
};

void Order(PlanPtr& node, const ColumnRegistry& registry, Estimator& estimator) {
  const auto order = [&](PlanPtr& input) { Order(input, registry, estimator); };
  if (JoinGraph::CanReorder(*node)) {
    JoinGraph graph(std::move(node), registry, estimator, order);
    node = JoinSearch(graph).Run();
  } else {
    for (PlanPtr& child : node->children) order(child);
    estimator.Estimate(*node);
  }
}

}  // namespace

void OrderJoins(QueryPlan& plan) {
  Estimator estimator(plan);
  ForEachRoot(plan, [&](PlanPtr& root) { Order(root, plan.columns, estimator); });
}

}  // namespace stele
