#include "libexec/explain/plan_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>

#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr double kMisestimateFactor = 10;

// By PlanNode::Op.
constexpr auto kNodeKinds = std::to_array<std::string_view>(
    {"scan", "values", "shared_scan", "filter", "project", "join", "join", "aggregate", "sort",
     "limit", "union_all", "source_scan", "exchange", "choice", "window", "recursive_union",
     "round_scan"});
static_assert(kNodeKinds.size() == std::variant_size_v<PlanNode::Op>);

// Those that move the fewest rows come first.
constexpr JoinStrategy kStrategiesShown[] = {JoinStrategy::kColocate, JoinStrategy::kReplicated,
                                             JoinStrategy::kBucketShuffle, JoinStrategy::kBroadcast,
                                             JoinStrategy::kShuffle};

std::string StrategyNote(const HashJoinOp& join) {
  constexpr std::array<std::string_view, kJoinStrategies> kMeanings = {
      "the build side is copied to every node", "both sides are spread by the join's keys",
      "the build side moves to the probe side's buckets", "both sides stay in their buckets",
      "every node holds the build side already"};
  return fmt::format("{}: {}", ToUpper(StrategyKey(join.strategy)),
                     kMeanings[static_cast<size_t>(join.strategy)]);
}

void Note(DescribedNode& node, std::string text, bool done = true) {
  node.notes.push_back({done ? PlanNote::Kind::kDone : PlanNote::Kind::kNotDone, std::move(text)});
}

// One note for each strategy that is impossible, and one for all that only cost more.
void NoteOtherStrategies(const HashJoinOp& join, DescribedNode& node) {
  std::string dearer;
  for (const JoinStrategy other : kStrategiesShown) {
    const std::string& reason = join.why_not[static_cast<size_t>(other)];
    if (reason.empty()) continue;
    std::string name(StrategyKey(other));
    std::ranges::replace(name, '_', ' ');
    const std::string text = fmt::format("not {}: {}", name, reason);
    if (reason.starts_with("costs ")) {
      dearer += dearer.empty() ? text : "; " + text;
    } else {
      Note(node, text, false);
    }
  }
  if (!dearer.empty()) Note(node, dearer, false);
}

bool HasTwoPhases(const PlanNode& node) {
  const auto* const aggregate = node.As<AggregateOp>();
  return aggregate != nullptr && aggregate->phases == AggregateOp::Phases::kTwo;
}

ScannedTable TableOf(const ScanOp& scan) {
  const TableName& name = scan.table->name();
  return {name, scan.alias.empty() ? name.table : scan.alias};
}

// Visits a tree's nodes, each before its children.
template <typename Node, typename Visit>
void Walk(const Node& node, const Visit& visit) {
  visit(node);
  for (const auto& child : node.children) {
    if constexpr (std::is_same_v<Node, PlanNode>) {
      Walk(*child, visit);
    } else {
      Walk(child, visit);
    }
  }
}

class PlanDescriber {
 public:
  PlanDescriber(const QueryPlan& plan, const Profile* profile)
      : plan_(plan), profile_(profile), wording_(plan) {
    for (const auto& shared : wording_.shared_plans()) {
      std::vector<ScannedTable> tables = TablesUnder(*shared->root);
      shared_numbers_[shared.get()] = shared_tables_.size();
      shared_tables_.push_back(std::move(tables));
    }
  }

  PlanDescription Run(const std::string& write) {
    PlanDescription description;
    description.root = write.empty() ? DescribeFragment(*plan_.root) : DescribeWrite(write);
    for (const auto& shared : wording_.shared_plans()) {
      description.shared_plans.push_back(DescribeFragment(*shared->root));
    }
    description.nodes = plan_.nodes;
    description.fragments = fragments_;
    description.views = plan_.views;
    description.warnings = plan_.warnings;
    if (profile_ != nullptr && profile_->contains(nullptr)) {
      description.by_backend = profile_->at(nullptr).by_backend;
    }
    return description;
  }

 private:
  DescribedNode DescribeWrite(const std::string& title) {
    DescribedNode write{.id = next_id_++,
                        .kind = "write",
                        .text = {title, {}},
                        .estimated_rows = plan_.root->estimated_rows,
                        .cost = plan_.root->cost};
    write.children.push_back(DescribeFragment(*plan_.root));
    return write;
  }

  DescribedNode DescribeFragment(const PlanNode& root) { return Describe(root, fragments_++); }

  DescribedNode Describe(const PlanNode& node, size_t fragment) {
    DescribedNode described{.id = next_id_++,
                            .kind = kNodeKinds[node.op.index()],
                            .text = wording_.Of(node),
                            .fragment = fragment,
                            .estimated_rows = node.estimated_rows,
                            .cost = node.cost};
    const bool moves_rows = node.As<ExchangeOp>() != nullptr || HasTwoPhases(node);
    for (const PlanPtr& child : node.children) {
      described.children.push_back(moves_rows ? DescribeFragment(*child)
                                              : Describe(*child, fragment));
    }
    std::visit([&](const auto& op) { Annotate(op, node, described); }, node.op);
    if (profile_ != nullptr) AddActuals(node, described);
    return described;
  }

  template <typename Op>
  void Annotate(const Op& /*op*/, const PlanNode& /*node*/, DescribedNode& /*described*/) const {}

  void Annotate(const ScanOp& scan, const PlanNode& /*node*/, DescribedNode& described) const {
    described.scan = {TableOf(scan), DescribeAccess(scan)};
    const ScanAccess& access = described.scan->access;
    Note(described,
         fmt::format("partitions={}/{} tablets={}/{}", access.partitions_scanned,
                     access.partitions_total, access.tablets_scanned, access.tablets_total));
    for (const AccessNote& note : access.notes) Note(described, note.text, note.used);
    for (const auto& filter : scan.runtime_filters) {
      described.scan->runtime_filters.push_back(filter.filter_id);
    }
  }

  void Annotate(const SharedScanOp& scan, const PlanNode& /*node*/,
                DescribedNode& described) const {
    described.shared_plan = shared_numbers_.at(scan.plan.get());
  }

  void Annotate(const ExchangeOp& /*exchange*/, const PlanNode& /*node*/,
                DescribedNode& described) const {
    described.text.clauses.push_back(
        fmt::format(" from fragment {} to {}", described.children[0].fragment, described.fragment));
  }

  void Annotate(const AggregateOp& aggregate, const PlanNode& /*node*/,
                DescribedNode& described) const {
    switch (aggregate.phases) {
      case AggregateOp::Phases::kTwo:
        return Note(described, fmt::format("two phases: partial in fragment {}, {}, merged in {}",
                                           described.children[0].fragment,
                                           aggregate.groups.empty() ? "gathered" : "shuffled",
                                           described.fragment));
      case AggregateOp::Phases::kOne:
        return Note(described, "one phase: each group's rows are on one node");
      case AggregateOp::Phases::kByBucket:
        return Note(described, "one phase: each group's rows are in one bucket");
    }
  }

  void Annotate(const HashJoinOp& join, const PlanNode& node, DescribedNode& described) const {
    described.join = {
        join.type,          join.strategy,
        join.why_not,       join.filter_id,
        join.why_no_filter, {TablesUnder(*node.children[0]), TablesUnder(*node.children[1])}};
    Note(described, StrategyNote(join));
    NoteOtherStrategies(join, described);
    if (join.filter_id) {
      Note(described, FilterNote(*join.filter_id, *node.children[0]));
    } else if (!join.why_no_filter.empty()) {
      Note(described, "no runtime filter: " + join.why_no_filter, false);
    }
  }

  std::string FilterNote(uint32_t id, const PlanNode& probe) const {
    std::string text = fmt::format("runtime filter F{}", id);
    std::string_view lead = " goes to ";
    Walk(probe, [&](const PlanNode& node) {
      const auto* const scan = node.As<ScanOp>();
      if (scan == nullptr) return;
      for (const auto& filter : scan->runtime_filters) {
        if (filter.filter_id != id) continue;
        text += fmt::format("{}{}({})", std::exchange(lead, ", "), TableOf(*scan).alias,
                            wording_.Of(filter));
      }
    });
    return text;
  }

  // Each once.
  std::vector<ScannedTable> TablesUnder(const PlanNode& tree) const {
    std::vector<ScannedTable> tables;
    std::unordered_set<std::string> seen;
    const auto add = [&](const ScannedTable& table) {
      if (seen.insert(table.Text()).second) tables.push_back(table);
    };
    Walk(tree, [&](const PlanNode& node) {
      if (const auto* const scan = node.As<ScanOp>()) add(TableOf(*scan));
      if (const auto* const reader = node.As<SharedScanOp>()) {
        std::ranges::for_each(shared_tables_[shared_numbers_.at(reader->plan.get())], add);
      }
    });
    return tables;
  }

  void AddActuals(const PlanNode& node, DescribedNode& described) const {
    const auto found = profile_->find(&node);
    if (found == profile_->end()) return;
    const NodeProfile& actual = described.actual.emplace(found->second);
    const double ratio =
        std::max(static_cast<double>(actual.rows), 1.0) / std::max(node.estimated_rows, 1.0);
    const bool too_few = ratio <= 1 / kMisestimateFactor;
    if (ratio >= kMisestimateFactor || (too_few && !actual.cut_short && !IsThinned(described))) {
      described.misestimate = ratio;
    }
  }

  // Whether a join above the tree filters its scans, which its estimate does not allow for.
  static bool IsThinned(const DescribedNode& tree) {
    std::unordered_set<uint32_t> built;
    bool thinned = false;
    Walk(tree, [&](const DescribedNode& node) {
      if (node.join && node.join->runtime_filter) built.insert(*node.join->runtime_filter);
      if (!node.scan) return;
      for (const uint32_t id : node.scan->runtime_filters) thinned |= !built.contains(id);
    });
    return thinned;
  }

  const QueryPlan& plan_;
  const Profile* const profile_;
  const PlanWording wording_;
  std::unordered_map<const SharedPlan*, size_t> shared_numbers_;
  std::vector<std::vector<ScannedTable>> shared_tables_;
  size_t next_id_ = 0;
  size_t fragments_ = 0;
};

}  // namespace

std::string ScannedTable::Text() const {
  return name.ToString() + (alias == name.table ? "" : " AS " + alias);
}

void PlanDescription::ForEachNode(const std::function<void(const DescribedNode&)>& visit) const {
  Walk(root, visit);
  for (const DescribedNode& shared : shared_plans) Walk(shared, visit);
}

PlanDescription DescribePlan(const QueryPlan& plan, const std::string& write,
                             const Profile* profile) {
  return PlanDescriber(plan, profile).Run(write);
}

}  // namespace stele
