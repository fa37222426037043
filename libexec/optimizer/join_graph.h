#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <vector>

#include "libexec/optimizer/cost.h"
#include "libexec/optimizer/estimator.h"
#include "libstore/base/int128.h"

namespace stele {

// Bit i stands for relation i.
using RelationSet = UInt128;
inline constexpr size_t kMaxRelations = 128;

inline size_t FirstRelation(RelationSet set) {
  const auto low = static_cast<uint64_t>(set);
  return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(static_cast<uint64_t>(set >> 64));
}
inline bool IsOneRelation(RelationSet set) { return set != 0 && (set & (set - 1)) == 0; }
inline RelationSet OnlyRelation(size_t relation) { return RelationSet{1} << relation; }

// A run of joins taken apart into the relations that it joins and the conditions between them, so
// that it can be put together in another order.
//
// The right side of a left, semi, anti, mark or single join is an "attached" relation. It is joined
// by itself, to any set that holds the relations which its conditions read.
class JoinGraph {
 public:
  // Whether the node can be part of a run.
  static bool CanReorder(const PlanNode& node);

  // Calls `prepare` on each relation's plan, which must leave it estimated. A run of more than
  // kMaxRelations is cut, and its rest is one relation. REQUIRES: CanReorder(*root).
  JoinGraph(PlanPtr root, const ColumnRegistry& registry, Estimator& estimator,
            const std::function<void(PlanPtr&)>& prepare);

  size_t size() const { return relations_.size(); }
  // The relations outside the set that a condition ties to it.
  RelationSet Neighbours(RelationSet set) const;
  bool IsAttached(RelationSet set) const;
  // Whether two disjoint sets, each joined up or a single relation, can be joined this way round.
  bool CanJoin(RelationSet left, RelationSet right) const;

  // Of a set once it is joined up, in whatever order.
  InputSize SizeOf(RelationSet set) const;
  double JoinCost(RelationSet left, InputSize left_size, RelationSet right, InputSize right_size,
                  double output_rows) const;

  // Each relation can be taken once.
  PlanPtr TakeRelation(size_t relation) { return std::move(relations_[relation].plan); }
  PlanPtr Join(RelationSet left, PlanPtr left_plan, RelationSet right, PlanPtr right_plan) const;

 private:
  struct Relation {
    PlanPtr plan;
    InputSize size;
    double log_factor = 0;  // By how much it multiplies the rows of a set.
    RelationSet neighbours = 0;
    // For an attached relation only.
    JoinOp join;
    RelationSet required = 0;
    MatchEstimate matches;
  };
  // Applies as soon as its relations are together.
  struct Predicate {
    ExprPtr condition;
    RelationSet relations = 0;
    double log_selectivity = 0;
    bool is_equality = false;
  };
  // Columns that inner joins make equal: one per relation, those with fewest values first.
  struct EqualColumns {
    struct Member {
      ColumnId column;
      RelationSet relation;
      ColumnEstimate estimate;
      double log_distinct = 0;
    };
    std::vector<Member> members;
    RelationSet relations = 0;

    const Member& FirstIn(RelationSet set) const;
  };
  // Two relations joined on several columns.
  struct CompositeKey {
    RelationSet earlier;
    RelationSet later;
    double log_factor;
  };

  RelationSet Collect(PlanPtr node, size_t& spare_relations, Conditions& conditions);
  RelationSet AddRelation(PlanPtr plan);
  RelationSet RelationsOf(const ColumnSet& columns) const;
  void Classify(const Conditions& conditions);
  void AddEqualColumns(const std::vector<ColumnId>& columns);
  void FilterRelation(RelationSet relation, ExprPtr condition);
  void Measure(Estimator& estimator);
  void FindCompositeKeys();
  void Connect(RelationSet clique);

  const ColumnRegistry& registry_;
  std::vector<Relation> relations_;
  std::unordered_map<ColumnId, RelationSet> owners_;
  RelationSet attached_ = 0;
  std::vector<Predicate> predicates_;
  std::vector<EqualColumns> equal_columns_;
  std::vector<CompositeKey> composite_keys_;  // Those with the same later relation are adjacent.
};

}  // namespace stele
