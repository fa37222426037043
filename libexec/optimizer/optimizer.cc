#include "libexec/optimizer/optimizer.h"

#include <algorithm>
#include <string_view>

#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/runtime_filters.h"

namespace stele {
namespace {

enum class Need : uint8_t { kRequired, kOptional };

struct Pass {
  std::string_view name;
  Need need;
  void (*run)(QueryPlan&);
};

constexpr Pass kPasses[] = {
    {"unnest", Need::kRequired, Unnest},
    {"inline_shared_plans", Need::kOptional, InlineSharedPlans},
    {"simplify_conditions", Need::kOptional, SimplifyConditions},
    {"simplify_subqueries", Need::kOptional, SimplifySubqueries},
    {"simplify_joins", Need::kOptional, SimplifyJoins},
    {"push_filters", Need::kOptional, PushFilters},
    {"derive_filters", Need::kOptional, DeriveFilters},
    {"copy_constraints", Need::kOptional, CopyConstraints},
    {"prune_partitions", Need::kOptional, PruneScannedPartitions},
    {"prune_columns", Need::kOptional, PruneColumns},
    {"merge_projections", Need::kOptional, MergeProjections},
    {"share_repeated_plans", Need::kOptional, ShareRepeatedPlans},
    {"order_joins", Need::kOptional, OrderJoins},
    {"aggregate_eagerly", Need::kOptional, AggregateEagerly},
    {"simplify_groups", Need::kOptional, SimplifyGroups},
    {"narrow_expressions", Need::kOptional, NarrowExpressions},
    {"limit_sorts", Need::kOptional, LimitSorts},
    {"estimate_rows", Need::kRequired, EstimateRows},
    {"choose_build_sides", Need::kOptional, ChooseBuildSides},
    {"make_hash_joins", Need::kRequired, MakeHashJoins},
    {"runtime_filters", Need::kOptional, AddRuntimeFilters},
    {"check_plan", Need::kRequired, CheckPlan},
};

}  // namespace

std::vector<std::string> OptionalPassNames() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) {
    if (pass.need == Need::kOptional) names.emplace_back(pass.name);
  }
  return names;
}

void Optimize(QueryPlan& plan, const OptimizerOptions& options) {
  const std::vector<std::string>& disabled = options.disabled_passes;
  for (const Pass& pass : kPasses) {
    const bool named = std::find(disabled.begin(), disabled.end(), pass.name) != disabled.end();
    if (!named || pass.need == Need::kRequired) pass.run(plan);
  }
}

}  // namespace stele
