#include <algorithm>
#include <utility>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

// Only so many terms of an OR's first branch are tried as factors, which keeps the search linear.
constexpr size_t kMaxFactors = 64;

bool SameCondition(const ExprPtr& a, const ExprPtr& b) {
  return SameExpr(a, b) || (EquatesColumns(a) && EquatesColumns(b) && ColumnsOf(a) == ColumnsOf(b));
}

// (a AND b) OR (a AND c) becomes a AND (b OR c).
void AddFactored(const ExprPtr& disjunction, Conditions& out) {
  std::vector<Conditions> branches;
  for (const ExprPtr& branch : disjunction->args) branches.push_back(Conjuncts(branch));
  Conditions candidates = branches[0];
  candidates.resize(std::min(candidates.size(), kMaxFactors));
  for (const ExprPtr& candidate : candidates) {
    const auto same = [&](const ExprPtr& term) { return SameCondition(term, candidate); };
    const auto has_it = [&](const Conditions& terms) {
      return std::any_of(terms.begin(), terms.end(), same);
    };
    if (!std::all_of(branches.begin(), branches.end(), has_it)) continue;
    for (Conditions& terms : branches) std::erase_if(terms, same);
    out.push_back(candidate);
  }
  std::vector<ExprPtr> rests;
  for (Conditions& terms : branches) rests.push_back(MakeAnd(std::move(terms)));
  AddConjuncts(MakeOrMergingLists(std::move(rests)), out);
}

void Simplify(Conditions& conditions) {
  Conditions simplified;
  for (const ExprPtr& condition : conditions) {
    for (const ExprPtr& term : Conjuncts(condition)) {
      if (term->kind == ExprKind::kOr && !IsVolatile(term)) {
        AddFactored(term, simplified);
      } else {
        simplified.push_back(term);
      }
    }
  }
  conditions = std::move(simplified);
}

}  // namespace

void SimplifyConditions(QueryPlan& plan) {
  RewriteBottomUp(plan, [](PlanPtr& node) {
    if (auto* join = node->As<JoinOp>()) {
      Simplify(join->conditions);
    } else if (auto* filter = node->As<FilterOp>()) {
      Simplify(filter->conditions);
      if (filter->conditions.empty()) node = std::move(node->children[0]);
    }
  });
}

}  // namespace stele
