#include "libexec/optimizer/memo/operator_plans.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "libexec/plan/window_functions.h"
#include "libstore/base/error.h"
#include "libstore/table/table_statistics.h"

namespace stele {
namespace {

using Spread = PhysicalProperties::Spread;
using ColumnCopies = std::vector<std::pair<ColumnId, ColumnId>>;

ColumnCopies CopiesIn(const std::vector<NamedExpr>& entries) {
  ColumnCopies copies;
  for (const auto& [id, expr] : entries) {
    if (IsColumn(expr)) copies.emplace_back(id, expr->column);
  }
  return copies;
}

ColumnCopies CopiesIn(const ChoiceOp& choice, size_t alternative) {
  ColumnCopies copies;
  for (size_t i = 0; i < choice.columns.size(); ++i) {
    copies.emplace_back(choice.columns[i], choice.inputs[alternative][i]);
  }
  return copies;
}

ColumnSet OriginalsOf(const ColumnCopies& copies) {
  std::vector<ColumnId> originals;
  for (const auto& copy : copies) originals.push_back(copy.second);
  return ColumnSet(std::move(originals));
}

class OperatorImplementer {
 public:
  OperatorImplementer(Memo& memo, MemoGroup& group, const MemoExpression& expression,
                      const ColumnSet& useful)
      : memo_(memo), group_(group), expression_(expression), useful_(useful) {}

  void operator()(const ScanOp& scan) {
    const double rows = ClampRows(static_cast<double>(EstimatedRows(*scan.table)));
    group_.replicas = ReplicasOf(*scan.table);
    Offer(Plan({}, ScanCost({rows, group_.size.row_bytes}, scan.filters.size()), BucketsOf(scan)));
  }
  void operator()(const SourceScanOp&) {
    Offer(Plan({}, ScanCost(group_.size, 0), memo_.on_one_node()));
  }
  void operator()(const ValuesOp&) {
    Offer(Plan({}, OutputCost(group_.size), memo_.on_one_node()));
  }
  void operator()(const SharedScanOp&) {
    Offer(Plan({}, OutputCost(group_.size), memo_.anywhere()));
  }

  void operator()(const FilterOp& filter) {
    group_.replicas = input().replicas;
    const Cost cost = ExpressionCost(input().size.rows, filter.conditions.size());
    for (const MemoWinner& below : input().winners) Offer(Plan({{&below}}, cost, below.delivers));
  }

  void operator()(const ProjectOp& project) {
    // Each node would compute other values from its replica.
    if (!HasVolatileExpr(*expression_.node)) group_.replicas = input().replicas;
    const ColumnCopies copies = CopiesIn(project.columns);
    const Cost cost = ExpressionCost(input().size.rows, project.columns.size() - copies.size());
    for (const MemoWinner& below : input().winners) {
      Offer(Plan({{&below}}, cost, memo_.Keep(below.delivers->Through(copies))));
    }
  }

  // The last comes first, so that a view wins a tie.
  void operator()(const ChoiceOp& choice) {
    for (size_t i = expression_.inputs.size(); i-- > 0;) {
      const ColumnCopies copies = CopiesIn(choice, i);
      for (const MemoWinner& below : expression_.inputs[i]->winners) {
        MemoWinner plan = Plan({{&below}}, {}, memo_.Keep(below.delivers->Through(copies)));
        plan.alternative = i;
        Offer(plan);
      }
    }
  }

  void operator()(const UnionAllOp&) {
    std::vector<MemoInput> inputs;
    bool single = true;
    for (const MemoGroup* branch : expression_.inputs) {
      inputs.push_back({&branch->best()});
      single &= branch->best().delivers->spread == Spread::kSingle;
    }
    Offer(Plan(std::move(inputs), {}, single ? memo_.on_one_node() : memo_.anywhere()));
  }

  // A sort enforces an order where the rows are, and a gather above it merges the nodes' runs.
  void operator()(const SortOp& sort) {
    for (const MemoWinner& below : input().winners) {
      if (below.delivers->IsSortedBy(sort.keys)) {
        Offer(below);
        continue;
      }
      const bool single = below.delivers->spread == Spread::kSingle;
      Offer(Plan({{&below}}, SortCost(input().size, group_.size.rows),
                 memo_.Keep({single ? Spread::kSingle : Spread::kAny, {}, nullptr, sort.keys})));
    }
  }

  void operator()(const LimitOp&) {
    const MemoInput gathered = memo_.Satisfy(input(), {});
    Offer(Plan({gathered}, OutputCost(group_.size),
               memo_.Keep({Spread::kSingle, {}, nullptr, gathered.plan->delivers->order})));
  }

  // It sorts all of its input, and divides that among one node's threads by itself.
  void operator()(const WindowOp& window) {
    const bool is_whole = window.partition.empty() || memo_.nodes() == 1;
    const MemoInput together = memo_.Satisfy(
        input(), {is_whole ? SpreadRequirement::Kind::kSingle : SpreadRequirement::Kind::kTogether,
                  PartitionColumns(window)});
    const double rows = input().size.rows;
    Offer(Plan({together}, SortCost(input().size, rows) + ExpressionCost(rows, window.calls.size()),
               is_whole ? memo_.on_one_node() : memo_.anywhere()));
  }

  void operator()(const RecursiveOp&) {
    Offer(Plan({memo_.Satisfy(input(), {}), memo_.Satisfy(*expression_.inputs[1], {})},
               OutputCost(group_.size), memo_.on_one_node()));
  }
  void operator()(const RoundScanOp&) {
    Offer(Plan({}, OutputCost(group_.size), memo_.on_one_node()));
  }

  void operator()(const AggregateOp& aggregate) {
    const ColumnCopies copies = CopiesIn(aggregate.groups);
    const ColumnSet grouped = OriginalsOf(copies);
    const auto grouping = [&](double parts) {
      return GroupingCost(input().size.rows, group_.size, aggregate, parts);
    };
    const auto kept = [&](const MemoWinner& below) {
      PhysicalProperties properties = below.delivers->Through(copies);
      properties.order.clear();
      return memo_.Keep(std::move(properties));
    };
    for (const MemoWinner& below : input().winners) {
      if (below.delivers->spread == Spread::kBuckets && below.delivers->KeepsTogether(grouped)) {
        OfferAggregate(AggregateOp::Phases::kByBucket, {&below},
                       grouping(below.delivers->layout->buckets), kept(below));
      }
    }

    const PhysicalProperties* const exchanged = SpreadByGroups(aggregate);
    OfferAggregate(
        AggregateOp::Phases::kTwo, {&input().best()},
        grouping(1) + MergingCost(input().size.rows, group_.size, aggregate, memo_.nodes()),
        exchanged);

    const bool scalar = aggregate.groups.empty();
    const MemoInput together = memo_.Satisfy(
        input(),
        {scalar ? SpreadRequirement::Kind::kSingle : SpreadRequirement::Kind::kTogether, grouped});
    // A single group keeps one thread busy, while the others wait.
    const Cost cost = scalar ? grouping(1) + SerialCost() : grouping(memo_.nodes());
    OfferAggregate(AggregateOp::Phases::kOne, together, cost,
                   together.exchange ? exchanged : Unbucketed(kept(*together.plan)));
  }

  // Joins have implementers of their own, and the others come out of the memo.
  template <typename Op>
  void operator()(const Op&) {
    Ensure(false, "the memo is given a logical plan");
  }

 private:
  const MemoGroup& input() const { return *expression_.inputs[0]; }

  MemoWinner Plan(std::vector<MemoInput> inputs, const Cost& own,
                  const PhysicalProperties* delivers) const {
    PlanScore score{0, own};
    for (const MemoInput& below : inputs) score = score + memo_.ScoreOf(below);
    return {&expression_, group_.size, score, delivers, std::move(inputs)};
  }

  void Offer(const MemoWinner& plan) { memo_.Offer(group_, plan); }

  void OfferAggregate(AggregateOp::Phases phases, MemoInput below, const Cost& own,
                      const PhysicalProperties* delivers) {
    MemoWinner plan = Plan({below}, own, delivers);
    plan.phases = phases;
    if (memo_.options().forced_phases.value_or(phases) != phases) ++plan.score.disobedience;
    Offer(plan);
  }

  Cost SerialCost() const { return ExchangeCost(ExchangeOp::Kind::kShuffle, input().size, 1); }

  // Only a by-bucket aggregate leaves its rows InBuckets.
  const PhysicalProperties* Unbucketed(const PhysicalProperties* properties) const {
    return properties->spread == Spread::kBuckets ? memo_.anywhere() : properties;
  }

  const PhysicalProperties* SpreadByGroups(const AggregateOp& aggregate) {
    if (memo_.nodes() == 1) return memo_.anywhere();
    if (aggregate.groups.empty()) return memo_.on_one_node();
    PhysicalProperties hashed{Spread::kHashed};
    for (const NamedExpr& group : aggregate.groups) hashed.keys.push_back({group.id});
    return memo_.Keep(std::move(hashed));
  }

  // Lists the table's partitions only if its buckets can be of use.
  const PhysicalProperties* BucketsOf(const ScanOp& scan) {
    PhysicalProperties buckets{Spread::kBuckets};
    for (const size_t position : scan.table->schema().bucket_columns) {
      const auto column = std::ranges::find(scan.columns, position, &ScanOp::ScanColumn::position);
      if (column == scan.columns.end() || !useful_.Contains(column->id)) return memo_.anywhere();
      buckets.keys.push_back({column->id});
    }
    if (buckets.keys.empty()) return memo_.anywhere();
    buckets.layout = memo_.Keep(BucketLayout::Of(*scan.table));
    const BucketLayout& layout = *buckets.layout;
    const bool usable = layout.buckets != 0 && (layout.is_placed() || memo_.nodes() == 1) &&
                        std::ranges::equal(layout.types, layout.types, HashAlike);
    return usable ? memo_.Keep(std::move(buckets)) : memo_.anywhere();
  }

  Memo& memo_;
  MemoGroup& group_;
  const MemoExpression& expression_;
  const ColumnSet& useful_;
};

}  // namespace

void ImplementOperator(Memo& memo, MemoGroup& group, const MemoExpression& expression,
                       const ColumnSet& useful) {
  std::visit(OperatorImplementer(memo, group, expression, useful), expression.node->op);
}

ColumnSet UsefulBelow(const PlanNode& node, const ColumnSet& useful) {
  if (node.As<FilterOp>()) return useful;
  if (const auto* window = node.As<WindowOp>()) return PartitionColumns(*window);
  if (const auto* aggregate = node.As<AggregateOp>()) {
    return OriginalsOf(CopiesIn(aggregate->groups));
  }
  ColumnCopies copies;
  if (const auto* project = node.As<ProjectOp>()) copies = CopiesIn(project->columns);
  if (const auto* choice = node.As<ChoiceOp>()) {
    for (size_t i = 0; i < choice->inputs.size(); ++i) {
      for (const auto& copy : CopiesIn(*choice, i)) copies.push_back(copy);
    }
  }
  std::erase_if(copies, [&](const auto& copy) { return !useful.Contains(copy.first); });
  return OriginalsOf(copies);
}

InputSize OutputSizeOf(const MemoExpression& expression, const ColumnRegistry& registry) {
  const PlanNode& node = *expression.node;
  if (node.As<FilterOp>() || node.As<SortOp>() || node.As<LimitOp>()) {
    return {node.estimated_rows, expression.inputs[0]->size.row_bytes};
  }
  double bytes = 0;
  for (const ColumnId id : OutputColumns(node)) {
    bytes += static_cast<double>(WidthOf(registry[id].type.physical()));
  }
  return {node.estimated_rows, bytes};
}

}  // namespace stele
