#include "libexec/optimizer/optimizer.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "libexec/optimizer/filter_shared_plans.h"
#include "libexec/optimizer/lower_subqueries.h"
#include "libexec/optimizer/merge_ranges.h"
#include "libexec/optimizer/merge_totals.h"
#include "libexec/optimizer/passes.h"
#include "libexec/optimizer/rewriting.h"
#include "libexec/optimizer/runtime_filters.h"
#include "libexec/optimizer/scan_switches.h"
#include "libexec/plan/plan_host.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

enum class Need : uint8_t { kRequired, kOptional };

struct Pass {
  std::string_view name;
  Need need;
  void (*run)(QueryPlan&, const OptimizerOptions&);  // Null for a rule of the memo.
};

template <void (*kRun)(QueryPlan&)>
void Plain(QueryPlan& plan, const OptimizerOptions& /*options*/) {
  kRun(plan);
}

constexpr Pass kPasses[] = {
    {"unnest", Need::kRequired, Plain<Unnest>},
    {"inline_shared_plans", Need::kOptional, Plain<InlineSharedPlans>},
    {"simplify_conditions", Need::kOptional, Plain<SimplifyConditions>},
    {"simplify_subqueries", Need::kOptional, Plain<SimplifySubqueries>},
    {"simplify_joins", Need::kOptional, Plain<SimplifyJoins>},
    {"push_filters", Need::kOptional, Plain<PushFilters>},
    {"filter_shared_plans", Need::kOptional, Plain<FilterSharedPlans>},
    {"lower_subqueries", Need::kOptional, Plain<LowerSubqueries>},
    {"derive_filters", Need::kOptional, Plain<DeriveFilters>},
    {"copy_constraints", Need::kOptional, Plain<CopyConstraints>},
    {"prune_partitions", Need::kOptional, Plain<PruneScannedPartitions>},
    {"prune_columns", Need::kOptional, Plain<PruneColumns>},
    {"merge_projections", Need::kOptional, Plain<MergeProjections>},
    {"rewrite_views", Need::kOptional, RewriteViews},
    {"merge_totals", Need::kOptional, Plain<MergeTotals>},
    {"share_repeated_plans", Need::kOptional, Plain<ShareRepeatedPlans>},
    {"limit_sorts", Need::kOptional, Plain<LimitSorts>},
    {"memo", Need::kRequired, ChoosePhysicalPlan},
    {kOrderJoins, Need::kOptional, nullptr},
    {kAggregateEagerly, Need::kOptional, nullptr},
    {kSimplifyGroups, Need::kOptional, nullptr},
    {kChooseBuildSides, Need::kOptional, nullptr},
    {"merge_ranges", Need::kOptional, Plain<MergeRanges>},
    {"narrow_expressions", Need::kOptional, Plain<NarrowExpressions>},
    {"runtime_filters", Need::kOptional, Plain<AddRuntimeFilters>},
    {"check_plan", Need::kRequired, Plain<CheckPlan>},
};

size_t CountStrategyHints(QueryPlan& plan) {
  size_t hints = 0;
  RewriteBottomUp(plan, [&](PlanPtr& node) {
    if (const auto* join = node->As<JoinOp>(); join != nullptr && join->hint.strategy) ++hints;
  });
  return hints;
}

// Warns of hints that went with their joins. `hints` is their count, before and then after.
void NoteLostHints(const Pass& pass, QueryPlan& plan, size_t& hints) {
  // These two keep every hint, in fewer logical joins.
  const bool merges = pass.run == Plain<ShareRepeatedPlans> || pass.run == ChoosePhysicalPlan;
  const size_t before = std::exchange(hints, CountStrategyHints(plan));
  if (hints >= before || merges) return;
  plan.warnings.push_back(
      fmt::format("a join hint is not used: the pass {} removed its join", pass.name));
}

void RunPasses(QueryPlan& plan, const OptimizerOptions& options) {
  size_t hints = CountStrategyHints(plan);
  for (const Pass& pass : kPasses) {
    const bool wanted = pass.need == Need::kRequired || IsEnabled(options, pass.name);
    if (wanted && pass.run != nullptr) pass.run(plan, options);
    if (hints != 0) NoteLostHints(pass, plan, hints);
  }
  ClearScanSwitches(plan, options.disabled_passes);
}

}  // namespace

std::vector<std::string> OptionalPassNames() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) {
    if (pass.need == Need::kOptional) names.emplace_back(pass.name);
  }
  for (std::string& name : ScanSwitchNames()) names.push_back(std::move(name));
  return names;
}

bool IsEnabled(const OptimizerOptions& options, std::string_view pass) {
  return std::ranges::count(options.disabled_passes, pass) == 0;
}

void Optimize(QueryPlan& plan, const OptimizerOptions& options) {
  const std::shared_ptr<PlanHost> host = HostOf(plan);
  if (host == nullptr) return RunPasses(plan, options);
  plan.settings.emplace_back(kDistributeQueries, options.distribution);
  OptimizerOptions for_cluster = options;
  if (options.nodes == 1 && DistributionOf(plan) != Distribution::kNever) {
    for_cluster.nodes = host->Nodes();
  }
  RunPasses(plan, for_cluster);
}

}  // namespace stele
