#include "libexec/optimizer/join_graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr double kLeastFactor = 1e-30;

bool Holds(RelationSet set, RelationSet subset) { return (set & subset) == subset; }
double Log(double factor) { return std::log(std::max(factor, kLeastFactor)); }

// Groups the columns that a list of equalities connects.
class ColumnUnion {
 public:
  void Unite(ColumnId a, ColumnId b) {
    const ColumnId root = Find(a);
    parents_[Find(b)] = root;
  }
  std::map<ColumnId, std::vector<ColumnId>> Groups() {
    std::map<ColumnId, std::vector<ColumnId>> groups;
    for (const auto& entry : parents_) groups[Find(entry.first)].push_back(entry.first);
    return groups;
  }

 private:
  ColumnId Find(ColumnId id) {
    parents_.try_emplace(id, id);
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  std::map<ColumnId, ColumnId> parents_;
};

}  // namespace

bool JoinGraph::CanReorder(const PlanNode& node) {
  if (node.As<FilterOp>()) return CanReorder(*node.children[0]) && !HasVolatileExpr(node);
  const auto* join = node.As<JoinOp>();
  return join != nullptr && join->type != JoinType::kFull && !HasVolatileExpr(node);
}

JoinGraph::JoinGraph(PlanPtr root, const ColumnRegistry& registry, Estimator& estimator,
                     const std::function<void(PlanPtr&)>& prepare)
    : registry_(registry) {
  Conditions conditions;
  size_t spare_relations = kMaxRelations - 1;
  Collect(std::move(root), spare_relations, conditions);
  Classify(conditions);
  for (Relation& relation : relations_) prepare(relation.plan);
  Measure(estimator);
  FindCompositeKeys();
}

RelationSet JoinGraph::Collect(PlanPtr node, size_t& spare_relations, Conditions& conditions) {
  if (spare_relations == 0 || !CanReorder(*node)) return AddRelation(std::move(node));
  if (const auto* filter = node->As<FilterOp>()) {
    for (const ExprPtr& condition : filter->conditions) AddConjuncts(condition, conditions);
    return Collect(std::move(node->children[0]), spare_relations, conditions);
  }
  --spare_relations;
  JoinOp& join = *node->As<JoinOp>();
  const RelationSet left = Collect(std::move(node->children[0]), spare_relations, conditions);
  if (join.type == JoinType::kInner) {
    for (const ExprPtr& condition : join.conditions) AddConjuncts(condition, conditions);
    return left | Collect(std::move(node->children[1]), spare_relations, conditions);
  }

  RelationSet required = RelationsOf(ReferencedColumns(*node));
  // A scalar subquery must not fail for a row that an earlier join would have dropped.
  if (join.type == JoinType::kSingle) required = left;
  if (required == 0) required = OnlyRelation(FirstRelation(left));
  const RelationSet right = AddRelation(std::move(node->children[1]));
  if (join.type == JoinType::kMark) owners_[join.mark] = right;
  attached_ |= right;
  relations_.back().required = required;
  relations_.back().join = std::move(join);
  Connect(required | right);
  return left | right;
}

RelationSet JoinGraph::AddRelation(PlanPtr plan) {
  const RelationSet added = OnlyRelation(relations_.size());
  for (ColumnId id : OutputColumns(*plan)) owners_[id] = added;
  relations_.emplace_back().plan = std::move(plan);
  return added;
}

RelationSet JoinGraph::RelationsOf(const ColumnSet& columns) const {
  RelationSet set = 0;
  for (ColumnId id : columns) {
    if (const auto owner = owners_.find(id); owner != owners_.end()) set |= owner->second;
  }
  return set;
}

void JoinGraph::Classify(const Conditions& conditions) {
  ColumnUnion equal;
  for (const ExprPtr& condition : conditions) {
    const RelationSet set = std::max(RelationsOf(ColumnsIn(condition)), OnlyRelation(0));
    const bool all_inner = (set & attached_) == 0;
    if (all_inner && IsOneRelation(set)) {
      FilterRelation(set, condition);
    } else if (all_inner && EquatesColumns(condition)) {
      equal.Unite(condition->args[0]->column, condition->args[1]->column);
    } else {
      const bool is_equality = condition->kind == ExprKind::kCompare &&
                               (condition->compare == CompareOp::kEqual ||
                                condition->compare == CompareOp::kNullSafeEqual);
      predicates_.push_back({condition, set, 0, is_equality});
      Connect(set);
    }
  }
  for (const auto& group : equal.Groups()) AddEqualColumns(group.second);
}

void JoinGraph::AddEqualColumns(const std::vector<ColumnId>& columns) {
  EqualColumns& equal = equal_columns_.emplace_back();
  for (ColumnId id : columns) {
    const RelationSet owner = owners_.at(id);
    if (Holds(equal.relations, owner)) {
      FilterRelation(owner, MakeCompare(CompareOp::kEqual, ColumnRef(id, registry_),
                                        ColumnRef(equal.FirstIn(owner).column, registry_)));
    } else {
      equal.members.push_back({id, owner, {}});
      equal.relations |= owner;
    }
  }
  Connect(equal.relations);
}

void JoinGraph::FilterRelation(RelationSet relation, ExprPtr condition) {
  PlanPtr& plan = relations_[FirstRelation(relation)].plan;
  plan = AddFilter(std::move(plan), {std::move(condition)});
}

void JoinGraph::Measure(Estimator& estimator) {
  for (Relation& relation : relations_) {
    const double rows = relation.plan->estimated_rows;
    relation.size = {rows, estimator.RowBytes(*relation.plan)};
    if (relation.required == 0) {
      relation.log_factor = Log(rows);
    } else {
      relation.matches = estimator.EstimateMatches(relation.join, *relation.plan);
      relation.log_factor = Log(relation.matches.RowsPerLeftRow(relation.join.type, rows));
    }
  }
  for (Predicate& predicate : predicates_) {
    predicate.log_selectivity = Log(estimator.Selectivity({predicate.condition}));
  }
  for (EqualColumns& equal : equal_columns_) {
    for (EqualColumns::Member& member : equal.members) {
      member.estimate = estimator.Of(member.column);
      member.log_distinct = Log(member.estimate.distinct);
    }
    std::stable_sort(equal.members.begin(), equal.members.end(),
                     [](const auto& a, const auto& b) { return a.log_distinct < b.log_distinct; });
  }
}

void JoinGraph::FindCompositeKeys() {
  for (size_t j = 1; j < size(); ++j) {
    for (size_t i = 0; i < j; ++i) {
      const RelationSet earlier = OnlyRelation(i);
      const RelationSet later = OnlyRelation(j);
      std::vector<ColumnEstimate> keys[2];
      for (const EqualColumns& equal : equal_columns_) {
        if (!Holds(equal.relations, earlier | later)) continue;
        keys[0].push_back(equal.FirstIn(earlier).estimate);
        keys[1].push_back(equal.FirstIn(later).estimate);
      }
      if (keys[0].size() < 2) continue;
      composite_keys_.push_back(
          {earlier, later, Log(Estimator::CompositeKeyFactor(keys[0], keys[1]))});
    }
  }
}

void JoinGraph::Connect(RelationSet clique) {
  for (RelationSet rest = clique; rest != 0; rest &= rest - 1) {
    relations_[FirstRelation(rest)].neighbours |= clique;
  }
}

auto JoinGraph::EqualColumns::FirstIn(RelationSet set) const -> const Member& {
  return *std::find_if(members.begin(), members.end(),
                       [&](const Member& member) { return Holds(set, member.relation); });
}

RelationSet JoinGraph::Neighbours(RelationSet set) const {
  RelationSet found = 0;
  for (RelationSet rest = set; rest != 0; rest &= rest - 1) {
    found |= relations_[FirstRelation(rest)].neighbours;
  }
  return found & ~set;
}

bool JoinGraph::IsAttached(RelationSet set) const {
  return IsOneRelation(set) && Holds(attached_, set);
}

bool JoinGraph::CanJoin(RelationSet left, RelationSet right) const {
  return !IsAttached(left) &&
         (!IsAttached(right) || Holds(left, relations_[FirstRelation(right)].required));
}

InputSize JoinGraph::SizeOf(RelationSet set) const {
  if (IsOneRelation(set)) return relations_[FirstRelation(set)].size;
  double log_rows = 0;
  double row_bytes = 0;
  for (RelationSet rest = set; rest != 0; rest &= rest - 1) {
    const Relation& relation = relations_[FirstRelation(rest)];
    log_rows += relation.log_factor;
    if (OutputsRight(relation.join.type)) row_bytes += relation.size.row_bytes;
  }
  for (const Predicate& predicate : predicates_) {
    if (Holds(set, predicate.relations)) log_rows += predicate.log_selectivity;
  }
  // The values of the column with the fewest are taken to occur in all the others.
  for (const EqualColumns& equal : equal_columns_) {
    bool first = true;
    for (const EqualColumns::Member& member : equal.members) {
      if (!Holds(set, member.relation) || std::exchange(first, false)) continue;
      log_rows -= member.log_distinct;
      row_bytes -= member.estimate.width_bytes;
    }
  }
  RelationSet corrected = 0;
  for (const CompositeKey& key : composite_keys_) {
    if (!Holds(set, key.earlier | key.later) || key.later == corrected) continue;
    log_rows += key.log_factor;
    corrected = key.later;
  }
  return {ClampRows(std::exp(log_rows)), std::max(row_bytes, 0.0)};
}

double JoinGraph::JoinCost(RelationSet left, InputSize left_size, RelationSet right,
                           InputSize right_size, double output_rows) const {
  JoinSizes sizes{left_size, right_size, output_rows};
  if (IsAttached(right)) {
    const Relation& attached = relations_[FirstRelation(right)];
    sizes.matching_pairs = left_size.rows * right_size.rows * attached.matches.selectivity;
    sizes.has_keys = attached.matches.has_keys;
    return CheapestJoin(attached.join.type, sizes).cost;
  }
  const auto spans = [&](RelationSet set) { return (set & left) != 0 && (set & right) != 0; };
  for (const EqualColumns& equal : equal_columns_) sizes.has_keys |= spans(equal.relations);
  for (const Predicate& predicate : predicates_) {
    sizes.has_keys |= predicate.is_equality && spans(predicate.relations) &&
                      Holds(left | right, predicate.relations);
  }
  return CheapestJoin(JoinType::kInner, sizes).cost;
}

PlanPtr JoinGraph::Join(RelationSet left, PlanPtr left_plan, RelationSet right,
                        PlanPtr right_plan) const {
  Ensure(CanJoin(left, right), "the join order is one that the joins' types allow");
  Conditions conditions;
  for (const EqualColumns& equal : equal_columns_) {
    if ((equal.relations & left) == 0 || (equal.relations & right) == 0) continue;
    conditions.push_back(MakeCompare(CompareOp::kEqual,
                                     ColumnRef(equal.FirstIn(left).column, registry_),
                                     ColumnRef(equal.FirstIn(right).column, registry_)));
  }
  for (const Predicate& predicate : predicates_) {
    const bool applied = Holds(left, predicate.relations) ||
                         (Holds(right, predicate.relations) && !IsAttached(right));
    if (!applied && Holds(left | right, predicate.relations)) {
      conditions.push_back(predicate.condition);
    }
  }

  const double rows = SizeOf(left | right).rows;
  PlanPtr plan;
  if (IsAttached(right)) {
    const Relation& attached = relations_[FirstRelation(right)];
    const double joined_rows = left_plan->estimated_rows * std::exp(attached.log_factor);
    plan = MakePlan(attached.join, std::move(left_plan), std::move(right_plan));
    plan->estimated_rows = ClampRows(joined_rows);
    plan = AddFilter(std::move(plan), std::move(conditions));
  } else {
    plan = MakeJoin(JoinType::kInner, std::move(left_plan), std::move(right_plan),
                    std::move(conditions));
  }
  plan->estimated_rows = rows;
  return plan;
}

}  // namespace stele
