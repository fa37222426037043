#include "libexec/cluster/query/plan_sites.h"

#include <iterator>
#include <variant>

#include "libexec/expr/expr_tree.h"
#include "libexec/operators/join/join_table.h"
#include "libexec/plan/plan_tree.h"
#include "libstore/base/error.h"

// The optimizer's promises hold in this form: rows that it has on one node are on the coordinator,
// and rows that it has hashed are hashed over their holders, however few those are.
namespace stele {
namespace {

// A shuffle of fewer rows costs more in messages than one node takes for their work.
constexpr double kRowsWorthShuffling = 16'384;
// About what an exchange costs each node, in the optimizer's nanoseconds.
constexpr double kExchangeCost = 400'000;
constexpr double kExchangeCostPerRow = 20;

const NodeRanks& OnlyCoordinator() {
  static const NodeRanks ranks = {kCoordinator};
  return ranks;
}

NodeRanks Sorted(NodeRanks ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

void Unite(NodeRanks& ranks, const NodeRanks& more) {
  ranks.insert(ranks.end(), more.begin(), more.end());
  ranks = Sorted(std::move(ranks));
}

bool Stays(const NodeRanks& from, const NodeRanks& to) { return from.size() == 1 && from == to; }

class Placer {
 public:
  Placer(const TabletAssignment& assignment, PlanSites& sites)
      : assignment_(assignment), sites_(sites) {
    for (const auto& [id, table] : assignment.tables) Unite(readers_, table.readers);
  }

  void PlaceAll(const QueryPlan& plan) {
    // The coordinator runs a recursion's rounds by itself, so it needs all that they read.
    std::set<const SharedPlan*> read_by_rounds;
    for (const PlanNode* node : NodesOf(plan)) {
      if (!node->As<RecursiveOp>()) continue;
      for (const auto& shared : SharedPlansOf(*node->children[1]))
        read_by_rounds.insert(shared.get());
    }
    for (const auto& shared : SharedPlansOf(*plan.root)) {
      if (!read_by_rounds.contains(shared.get())) {
        Place(*shared->root);
      } else if (ReadsRounds(*shared->root)) {
        PlaceWhole(*shared->root, OnlyCoordinator());
      } else {
        Gather(*shared->root);
      }
    }
    Gather(*plan.root);
  }

 private:
  // Returns those that have its rows once they have moved.
  const NodeRanks& Place(const PlanNode& node) {
    OperatorSite& site = sites_.operators[&node];
    site.holders = std::visit([&](const auto& op) { return HoldersOf(op, node, site); }, node.op);
    if (const auto* sort = node.As<SortOp>(); sort != nullptr && !sort->keys.empty()) {
      Move(node, {.kind = RowMove::Kind::kMerge, .from = {}, .to = OnlyCoordinator(), .by = &node});
    } else if (const auto* exchange = node.As<ExchangeOp>()) {
      PlaceExchange(*exchange, node);
    }
    return OutputOf(node);
  }

  const NodeRanks& OutputOf(const PlanNode& node) const {
    const OperatorSite& site = sites_.operators.at(&node);
    return site.move ? site.move->to : site.holders;
  }

  void Move(const PlanNode& node, RowMove move) {
    if (Stays(OutputOf(node), move.to)) return;
    OperatorSite& site = sites_.operators.at(&node);
    Ensure(!site.move, "an operator's rows move once");
    move.from = site.holders;
    if (move.to.size() == 1 && move.kind != RowMove::Kind::kMerge)
      move = {RowMove::Kind::kCopy, move.from, move.to};
    site.move = std::move(move);
  }

  NodeRanks Gather(const PlanNode& node) {
    Place(node);
    Move(node, {RowMove::Kind::kCopy, {}, OnlyCoordinator()});
    return OnlyCoordinator();
  }

  void PlaceWhole(const PlanNode& tree, const NodeRanks& ranks) {
    sites_.operators[&tree] = {ranks, /*is_whole=*/true};
  }

  void PlaceExchange(const ExchangeOp& exchange, const PlanNode& node) {
    OperatorSite& site = sites_.operators.at(&node);
    OperatorSite& below = sites_.operators.at(node.children[0].get());
    if (exchange.kind != ExchangeOp::Kind::kGather) {
      Move(node, {RowMove::Kind::kHash,
                  {},
                  ShuffleTargets(site.holders, node.estimated_rows),
                  exchange.keys});
    } else if (below.move && below.move->kind == RowMove::Kind::kMerge) {
      site.holders = below.holders;
      site.move = std::exchange(below.move, std::nullopt);
    } else {
      Move(node, {RowMove::Kind::kCopy, {}, OnlyCoordinator()});
    }
  }

  NodeRanks ShuffleTargets(const NodeRanks& from, double rows) const {
    if (!assignment_.takes_shortcuts) return readers_;
    if (from.size() == 1) return from;
    return rows < kRowsWorthShuffling ? OnlyCoordinator() : readers_;
  }

  // Sources and values are the coordinator's, and other rows stay where their inputs are.
  template <typename Op>
  NodeRanks HoldersOf(const Op& /*op*/, const PlanNode& node, OperatorSite& /*site*/) {
    if (node.children.empty()) return OnlyCoordinator();
    NodeRanks holders;
    for (const PlanPtr& child : node.children) Unite(holders, Place(*child));
    return holders;
  }
  NodeRanks HoldersOf(const ScanOp& scan, const PlanNode& /*node*/, OperatorSite& /*site*/) {
    return Sorted(assignment_.tables.at(scan.table->id()).readers);
  }
  NodeRanks HoldersOf(const SharedScanOp& scan, const PlanNode& /*node*/, OperatorSite& /*site*/) {
    return OutputOf(*scan.plan->root);
  }
  NodeRanks HoldersOf(const LimitOp& /*limit*/, const PlanNode& node, OperatorSite& /*site*/) {
    return Gather(*node.children[0]);
  }
  NodeRanks HoldersOf(const RecursiveOp& /*recursive*/, const PlanNode& node,
                      OperatorSite& /*site*/) {
    PlaceWhole(*node.children[1], OnlyCoordinator());
    return Gather(*node.children[0]);
  }

  NodeRanks HoldersOf(const AggregateOp& aggregate, const PlanNode& node, OperatorSite& site) {
    const NodeRanks from = Place(*node.children[0]);
    if (aggregate.phases != AggregateOp::Phases::kTwo) return from;
    const NodeRanks to =
        aggregate.groups.empty() ? OnlyCoordinator() : ShuffleTargets(from, node.estimated_rows);
    if (!Stays(from, to)) {
      site.groups = {to.size() == 1 ? RowMove::Kind::kCopy : RowMove::Kind::kHash, from, to};
    }
    return to;
  }

  NodeRanks HoldersOf(const HashJoinOp& join, const PlanNode& node, OperatorSite& /*site*/) {
    const NodeRanks holders = Place(*node.children[0]);
    const PlanNode& build = *node.children[1];
    const auto* const exchange = build.As<ExchangeOp>();
    if (join.strategy == JoinStrategy::kColocate ||
        (exchange != nullptr && exchange->kind == ExchangeOp::Kind::kGather)) {
      Place(build);
    } else if (PaysToRepeat(join, build) && CanRepeat(build, holders)) {
      PlaceWhole(build, holders);
    } else if (exchange == nullptr) {
      Place(build);
      Move(build, {RowMove::Kind::kCopy, {}, holders});
    } else {
      sites_.operators[&build].holders = Place(*build.children[0]);
      const RowMove::Kind kind = join.strategy == JoinStrategy::kShuffle ? RowMove::Kind::kHash
                                 : join.strategy == JoinStrategy::kBucketShuffle
                                     ? RowMove::Kind::kBucket
                                     : RowMove::Kind::kCopy;
      Move(build, {kind, {}, holders, exchange->keys, &node});
    }
    return holders;
  }

  // Whether each node should make the whole build side from its own replicas.
  bool PaysToRepeat(const HashJoinOp& join, const PlanNode& build) const {
    if (join.strategy == JoinStrategy::kReplicated) return true;
    if (join.strategy == JoinStrategy::kShuffle && TracksBuildRows(join.type)) return false;
    const Cost& cost = build.children[0]->cost;
    return assignment_.takes_shortcuts &&
           cost.total() - cost.network < kExchangeCost + kExchangeCostPerRow * build.estimated_rows;
  }

  // Whether they all hold its tables, and would get the very same rows.
  bool CanRepeat(const PlanNode& tree, const NodeRanks& ranks) const {
    if (const auto* scan = tree.As<ScanOp>()) {
      if (!std::ranges::includes(assignment_.tables.at(scan->table->id()).copies, ranks))
        return false;
    } else if (!tree.As<FilterOp>() && !tree.As<ProjectOp>() && !tree.As<HashJoinOp>() &&
               !tree.As<ExchangeOp>()) {
      return false;
    }
    bool varies = false;
    ForEachExpr(tree, [&](const ExprPtr& expr) { varies |= IsVolatile(expr); });
    return !varies && std::ranges::all_of(tree.children, [&](const PlanPtr& child) {
      return CanRepeat(*child, ranks);
    });
  }

  bool ReadsRounds(const PlanNode& tree) const {
    if (const auto* scan = tree.As<SharedScanOp>()) {
      return sites_.operators.at(scan->plan->root.get()).is_whole;
    }
    return tree.As<RoundScanOp>() || std::ranges::any_of(tree.children, [&](const PlanPtr& child) {
             return ReadsRounds(*child);
           });
  }

  const TabletAssignment& assignment_;
  PlanSites& sites_;
  NodeRanks readers_;
};

// Numbers the streams, and follows the runtime filters across them.
class StreamPlanner {
 public:
  explicit StreamPlanner(PlanSites& sites) : sites_(sites) {}

  // The nodes whose scans in a tree take each filter that is made above it.
  using FilterUsers = std::map<uint32_t, NodeRanks>;

  FilterUsers Visit(const PlanNode& node) {
    OperatorSite& site = sites_.operators.at(&node);
    site.first_stream = next_stream_;
    FilterUsers users;
    const auto* const join = node.As<HashJoinOp>();
    const bool makes_filter = !site.is_whole && join != nullptr && join->filter_id;
    if (makes_filter && GivesEachNodeAllKeys(*join, node)) complete_.insert(*join->filter_id);
    if (site.is_whole || node.As<ScanOp>()) {
      AddScans(node, site.holders, users);
    } else {
      for (const PlanPtr& child : node.children) {
        for (const auto& [id, ranks] : Visit(*child)) Unite(users[id], ranks);
      }
      if (makes_filter) {
        if (crossing_.contains(*join->filter_id)) AddFilter(*join, node, users[*join->filter_id]);
        users.erase(*join->filter_id);
      }
    }
    if (site.groups) Number(*site.groups, 1 + node.As<AggregateOp>()->aggregates.size());
    if (site.move) Number(*site.move, 1);
    site.end_stream = next_stream_;
    if (!site.groups && !site.move) return users;
    for (const auto& [id, ranks] : users) {
      site.crossing_filters.push_back(id);
      crossing_.insert(id);
    }
    return users;
  }

 private:
  static void AddScans(const PlanNode& tree, const NodeRanks& ranks, FilterUsers& users) {
    for (const PlanPtr& child : tree.children) AddScans(*child, ranks, users);
    if (const auto* scan = tree.As<ScanOp>()) {
      for (const ScanOp::RuntimeFilter& filter : scan->runtime_filters)
        users[filter.filter_id] = ranks;
    } else if (const auto* join = tree.As<HashJoinOp>(); join != nullptr && join->filter_id) {
      users.erase(*join->filter_id);
    }
  }

  // A build side that each node makes for itself may be thinned by a filter of that node's own
  // keys.
  bool GivesEachNodeAllKeys(const HashJoinOp& join, const PlanNode& node) const {
    if (sites_.operators.at(&node).holders.size() == 1) return true;
    const PlanNode& build = *node.children[1];
    if (!sites_.operators.at(&build).is_whole) {
      return join.strategy == JoinStrategy::kBroadcast ||
             join.strategy == JoinStrategy::kReplicated;
    }
    FilterUsers from_above;
    AddScans(build, {}, from_above);
    return std::ranges::all_of(from_above,
                               [&](const auto& entry) { return complete_.contains(entry.first); });
  }

  void AddFilter(const HashJoinOp& join, const PlanNode& node, const NodeRanks& users) {
    const NodeRanks& makers = sites_.operators.at(&node).holders;
    const bool each_has_all = complete_.contains(*join.filter_id);
    CrossingFilter& filter = sites_.filters[*join.filter_id];
    filter.join = &node;
    if (each_has_all) filter.complete = makers;
    std::ranges::set_difference(users, filter.complete, std::back_inserter(filter.keys.to));
    if (filter.keys.to.empty()) return;
    filter.keys.from = each_has_all ? NodeRanks{makers[0]} : makers;
    Number(filter.keys, 1);
  }

  void Number(RowMove& move, size_t streams) {
    move.stream = next_stream_;
    next_stream_ += static_cast<uint32_t>(streams);
    for (const NodeRank from : move.from) {
      for (const NodeRank to : move.to) {
        if (from != to) sites_.routes.emplace(std::min(from, to), std::max(from, to));
      }
    }
  }

  PlanSites& sites_;
  uint32_t next_stream_ = 0;
  std::set<uint32_t> crossing_;
  std::set<uint32_t> complete_;
};

}  // namespace

std::vector<const PlanNode*> NodesOf(const QueryPlan& plan) {
  std::vector<const PlanNode*> nodes;
  const auto add = [&](const PlanNode& node) { nodes.push_back(&node); };
  for (const auto& shared : SharedPlansOf(*plan.root)) ForEachNode(*shared->root, add);
  ForEachNode(*plan.root, add);
  return nodes;
}

PlanSites PlaceOperators(const QueryPlan& plan, const TabletAssignment& assignment) {
  PlanSites sites;
  Placer(assignment, sites).PlaceAll(plan);
  StreamPlanner streams(sites);
  for (const auto& shared : SharedPlansOf(*plan.root)) streams.Visit(*shared->root);
  streams.Visit(*plan.root);
  return sites;
}

}  // namespace stele
