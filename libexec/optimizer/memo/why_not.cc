#include "libexec/optimizer/memo/why_not.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "libexec/optimizer/memo/join_strategies.h"
#include "libexec/optimizer/memo/physical_properties.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

// The table column that a join key comes from.
struct KeyOrigin {
  const ScanOp* scan = nullptr;
  size_t position = 0;
  bool is_cast = false;
  std::string_view lost_at = {};  // The operator at which its rows leave their buckets, if any.
};

std::optional<KeyOrigin> Trace(const PlanNode& node, ColumnId id);

// `below` is where the expression's columns come from.
std::optional<KeyOrigin> Trace(const PlanNode& below, const ExprPtr& expr) {
  if (IsColumn(expr)) return Trace(below, expr->column);
  if (expr->kind != ExprKind::kCast) return std::nullopt;
  std::optional<KeyOrigin> origin = Trace(below, expr->args[0]);
  if (origin) origin->is_cast = true;
  return origin;
}

std::optional<KeyOrigin> Trace(const PlanNode& below, const std::vector<NamedExpr>& entries,
                               ColumnId id) {
  const auto entry = std::ranges::find(entries, id, &NamedExpr::id);
  return entry == entries.end() ? std::nullopt : Trace(below, entry->expr);
}

std::optional<KeyOrigin> LostAt(std::string_view what, std::optional<KeyOrigin> origin) {
  if (origin && origin->lost_at.empty()) origin->lost_at = what;
  return origin;
}

std::optional<KeyOrigin> TraceJoin(const PlanNode& node, const HashJoinOp& join, ColumnId id) {
  constexpr std::string_view kPadding = "an outer join that pads them with NULLs";
  if (auto origin = Trace(*node.children[0], id)) {
    return SweepsBuildSide(join.type) ? LostAt(kPadding, origin) : origin;
  }
  auto origin = Trace(*node.children[1], id);
  const bool padded = join.type == JoinType::kLeft || join.type == JoinType::kFull;
  if (origin && padded) origin->lost_at = kPadding;
  return origin;
}

std::optional<KeyOrigin> Trace(const PlanNode& node, ColumnId id) {
  if (const auto* scan = node.As<ScanOp>()) {
    const auto column = std::ranges::find(scan->columns, id, &ScanOp::ScanColumn::id);
    if (column == scan->columns.end()) return std::nullopt;
    return KeyOrigin{scan, column->position};
  }
  if (const auto* shared = node.As<SharedScanOp>()) {
    const auto index = IndexOf(shared->columns, id);
    if (!index) return std::nullopt;
    return LostAt("a shared plan", Trace(*shared->plan->root, shared->sources[*index]));
  }
  if (node.children.empty()) return std::nullopt;
  const PlanNode& below = *node.children[0];
  if (const auto* join = node.As<HashJoinOp>()) return TraceJoin(node, *join, id);
  if (const auto* project = node.As<ProjectOp>()) return Trace(below, project->columns, id);
  if (const auto* aggregate = node.As<AggregateOp>()) {
    auto origin = Trace(below, aggregate->groups, id);
    const bool by_bucket = aggregate->phases == AggregateOp::Phases::kByBucket;
    return by_bucket ? origin : LostAt("an aggregate", origin);
  }
  if (const auto* union_all = node.As<UnionAllOp>()) {
    const auto index = IndexOf(union_all->columns, id);
    return index ? LostAt("a UNION", Trace(below, union_all->inputs[0][*index])) : std::nullopt;
  }
  auto origin = Trace(below, id);
  if (origin && node.As<LimitOp>()) origin->lost_at = "a LIMIT";
  if (node.As<WindowOp>()) return LostAt("a window function", origin);
  if (node.As<SortOp>()) return LostAt("a sort", origin);
  return node.As<ExchangeOp>() ? LostAt("an earlier exchange", origin) : origin;
}

const PlanNode& InputOf(const PlanNode& join, size_t side) {
  const PlanNode& input = *join.children[side];
  return input.As<ExchangeOp>() ? *input.children[0] : input;
}

const ScanOp* FirstScan(const PlanNode& node) {
  for (const PlanPtr& child : node.children) {
    if (const ScanOp* scan = FirstScan(*child)) return scan;
  }
  return node.As<ScanOp>();
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// One input of a join, seen as the table whose buckets come nearest to serving it.
class JoinSide {
 public:
  JoinSide(const PlanNode& node, size_t side) {
    for (const HashJoinOp::Key& key : node.As<HashJoinOp>()->keys) {
      origins_.push_back(Trace(InputOf(node, side), side == 0 ? key.left : key.right));
      types_.push_back((side == 0 ? key.right : key.left)->type);
    }
    for (const std::optional<KeyOrigin>& origin : origins_) {
      if (!origin || (scan_ != nullptr && !FirstUnequated())) continue;
      const ScanOp* const before = std::exchange(scan_, origin->scan);
      if (before != nullptr && FirstUnequated()) scan_ = before;
    }
    if (scan_ == nullptr) scan_ = FirstScan(InputOf(node, side));
    if (scan_ != nullptr) layout_ = BucketLayout::Of(*scan_->table);
  }

  std::string name() const { return scan_ ? scan_->table->name().ToString() : "a subquery"; }
  const BucketLayout& layout() const { return layout_; }
  // Ids are given in the order in which the query names its tables.
  ColumnId place() const { return scan_ && !scan_->columns.empty() ? scan_->columns[0].id : 0; }

  std::string BucketColumn(size_t i) const {
    return name() + "." + schema().columns[schema().bucket_columns[i]].name;
  }

  // The join's keys that are bucket column i.
  std::vector<size_t> KeysOn(size_t i) const {
    std::vector<size_t> keys;
    for (size_t key = 0; key < origins_.size(); ++key) {
      const std::optional<KeyOrigin>& origin = origins_[key];
      if (origin && origin->scan == scan_ && origin->position == schema().bucket_columns[i]) {
        keys.push_back(key);
      }
    }
    return keys;
  }

  // These give an empty text when they find no fault. Each REQUIRES that those before it find none.
  std::string WhyNoBuckets() const {
    if (scan_ == nullptr) return "the keys of one input come from no stored table";
    if (layout_.types.empty()) return fmt::format("{} is distributed at random", name());
    if (layout_.buckets != 0) return {};
    return fmt::format("the partitions of {} differ in their number of buckets", name());
  }

  std::string WhyNotOnBucketColumns() const {
    const std::optional<size_t> column = FirstUnequated();
    if (!column) return {};
    return fmt::format("the join does not equate {}, a bucket column", BucketColumn(*column));
  }

  std::string WhyRowsAreElsewhere() const {
    for (size_t i = 0; i < layout_.types.size(); ++i) {
      const size_t key = KeysOn(i)[0];
      if (origins_[key]->is_cast || !HashAlike(types_[key], layout_.types[i])) {
        return fmt::format("{}, a bucket column, is {} and is compared as {}", BucketColumn(i),
                           ToString(layout_.types[i]), ToString(types_[key]));
      }
      if (!origins_[key]->lost_at.empty()) {
        return fmt::format("the rows of {} leave their buckets at {}", name(),
                           origins_[key]->lost_at);
      }
    }
    return {};
  }

 private:
  const TableSchema& schema() const { return scan_->table->schema(); }

  // A table with random buckets has one that no join equates.
  std::optional<size_t> FirstUnequated() const {
    if (schema().bucket_columns.empty()) return 0;
    for (size_t i = 0; i < schema().bucket_columns.size(); ++i) {
      if (KeysOn(i).empty()) return i;
    }
    return std::nullopt;
  }

  std::vector<std::optional<KeyOrigin>> origins_;  // By key.
  std::vector<DataType> types_;                    // Of each key's other side.
  const ScanOp* scan_ = nullptr;
  BucketLayout layout_;
};

// In the query's order, so that a message does not depend on the build side.
std::array<JoinSide, 2> SidesAsWritten(const PlanNode& node) {
  std::array<JoinSide, 2> sides = {JoinSide(node, 0), JoinSide(node, 1)};
  if (sides[1].place() < sides[0].place()) std::swap(sides[0], sides[1]);
  return sides;
}

constexpr std::string_view kDearerInput = "it needs a dearer plan for one of the join's inputs";

std::string WhyNoBucketShuffle(const JoinSide& side) {
  if (std::string why = side.WhyNoBuckets(); !why.empty()) return why;
  if (std::string why = side.WhyNotOnBucketColumns(); !why.empty()) return why;
  if (!side.layout().is_placed()) {
    return fmt::format("the query reads {} partitions of {}, which is in no colocation group",
                       side.layout().partitions, side.name());
  }
  const std::string why = side.WhyRowsAreElsewhere();
  return why.empty() ? std::string(kDearerInput) : why;
}

std::string WhyLayoutsDiffer(const JoinSide& a, const JoinSide& b) {
  const BucketLayout& x = a.layout();
  const BucketLayout& y = b.layout();
  if (x.buckets != y.buckets) {
    return fmt::format("{} has {}, {} has {}", a.name(), Counted(x.buckets, "bucket"), b.name(),
                       y.buckets);
  }
  if (x.types.size() != y.types.size()) {
    return fmt::format("{} has {}, {} has {}", a.name(), Counted(x.types.size(), "bucket column"),
                       b.name(), y.types.size());
  }
  for (size_t i = 0; i < x.types.size(); ++i) {
    if (HashAlike(x.types[i], y.types[i])) continue;
    return fmt::format("the bucket column {} is {}, {} is {}", a.BucketColumn(i),
                       ToString(x.types[i]), b.BucketColumn(i), ToString(y.types[i]));
  }
  return {};
}

std::string WhyGroupsDiffer(const JoinSide& a, const JoinSide& b) {
  const BucketLayout& x = a.layout();
  const BucketLayout& y = b.layout();
  if (AreColocated(x, y)) return {};
  if (x.table_id == y.table_id) {
    return fmt::format("{} is in no colocation group, and the join reads more than one partition",
                       a.name());
  }
  if (x.group.empty() && y.group.empty()) {
    return fmt::format("{} is in no colocation group, nor is {}", a.name(), b.name());
  }
  if (x.group.empty() || y.group.empty()) {
    return fmt::format("{} is in no colocation group", (x.group.empty() ? a : b).name());
  }
  return fmt::format("{} is in the colocation group {}, {} in {}", a.name(), x.group, b.name(),
                     y.group);
}

std::string WhyColumnsAreNotPaired(const JoinSide& a, const JoinSide& b) {
  for (size_t i = 0; i < a.layout().types.size(); ++i) {
    const std::vector<size_t> keys = a.KeysOn(i);
    if (std::ranges::find_first_of(keys, b.KeysOn(i)) == keys.end()) {
      return fmt::format("the join does not equate {} with {}", a.BucketColumn(i),
                         b.BucketColumn(i));
    }
  }
  return {};
}

std::string WhyNoColocate(const PlanNode& node) {
  const auto [a, b] = SidesAsWritten(node);
  std::string why = a.WhyNoBuckets();
  if (why.empty()) why = b.WhyNoBuckets();
  if (why.empty()) why = a.WhyNotOnBucketColumns();
  if (why.empty()) why = b.WhyNotOnBucketColumns();
  if (why.empty()) why = WhyLayoutsDiffer(a, b);
  if (why.empty()) why = WhyGroupsDiffer(a, b);
  if (why.empty()) why = WhyColumnsAreNotPaired(a, b);
  if (why.empty()) why = a.WhyRowsAreElsewhere();
  if (why.empty()) why = b.WhyRowsAreElsewhere();
  return why.empty() ? std::string(kDearerInput) : why;
}

std::string WhyNoReplicas(const PlanNode& join, uint32_t nodes) {
  const PlanNode* input = &InputOf(join, 1);
  while (input->As<FilterOp>() || input->As<ProjectOp>()) input = input->children[0].get();
  const auto* scan = input->As<ScanOp>();
  if (scan == nullptr) return "the build side is not a plain scan of one table";
  if (nodes == 1) return "there is only one node";
  return fmt::format("{} has {}, and there are {} nodes", scan->table->name().ToString(),
                     Counted(ReplicasOf(*scan->table), "replica"), nodes);
}

}  // namespace

std::string_view StrategyWords(JoinStrategy strategy) {
  constexpr std::array<std::string_view, kJoinStrategies> kWords = {
      "broadcast", "shuffle", "bucket shuffle", "colocate", "replicated"};
  return kWords[static_cast<size_t>(strategy)];
}

std::string NameOfJoin(const PlanNode& node) {
  const auto [a, b] = SidesAsWritten(node);
  return fmt::format("the join of {} and {}", a.name(), b.name());
}

std::string WhyImpossible(const PlanNode& node, JoinStrategy strategy, bool may_swap,
                          uint32_t nodes) {
  const HashJoinOp& join = *node.As<HashJoinOp>();
  if (strategy == JoinStrategy::kBroadcast || strategy == JoinStrategy::kReplicated) {
    if (nodes == 1 || !SweepsBuildSide(join.type)) return WhyNoReplicas(node, nodes);
    return fmt::format("every node would output the same build rows of a {} join",
                       join.type == JoinType::kFull ? "FULL" : "RIGHT");
  }
  if (join.type == JoinType::kMark) {
    return "a NOT IN, or an IN or EXISTS that gives a value, needs all of its subquery on each "
           "node";
  }
  if (join.keys.empty()) return "the join has no equality between its inputs";
  if (strategy == JoinStrategy::kColocate) return WhyNoColocate(node);
  const std::string why = WhyNoBucketShuffle(JoinSide(node, 0));
  const std::string other = may_swap ? WhyNoBucketShuffle(JoinSide(node, 1)) : why;
  return why == other ? why : why + "; " + other;
}

}  // namespace stele
