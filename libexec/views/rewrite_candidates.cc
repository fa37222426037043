#include "libexec/views/rewrite_candidates.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libexec/optimizer/view_candidate.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/views/freshness.h"
#include "libexec/views/view_catalog.h"
#include "libexec/views/view_properties.h"
#include "libexec/views/view_query.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

ViewSource OpenCandidate(const TableName& name, uint64_t id, const BindContext& scope) {
  std::shared_ptr<const TableSnapshot> view = scope.snapshot()->FindTable(name);
  if (view == nullptr || view->id() != id) return {"it was dropped"};
  if (!ViewPropertiesOf(view->schema()).use_for_rewrite) {
    return {"its properties keep it out of rewrite"};
  }
  try {
    ViewQuery query = GetViewQuery(*view, scope);
    if (!query.files.sources.empty()) return {"it reads files"};
    return {"", std::move(view), std::move(query.bound.plan)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return {"invalid: " + FreshnessOf(*view, scope).invalid};
  }
}

std::string GapReason(const PartitionFreshness& partition, bool is_partitioned) {
  using State = PartitionFreshness::State;
  const std::string subject = is_partitioned ? "partition " + partition.name : "the view";
  if (partition.state == State::kExpired) return subject + " is outside the view's TTL";
  const std::string since = partition.stale_since_version == 0
                                ? std::string()
                                : fmt::format(" since version {}", partition.stale_since_version);
  return fmt::format("{} is {}{} ({})", subject,
                     partition.state == State::kMissing ? "missing" : "stale", since,
                     partition.cause);
}

ViewCoverage CoverageOf(const TableName& name, const BindContext& scope) {
  using State = PartitionFreshness::State;
  ViewFreshness freshness = FreshnessOf(*scope.snapshot()->GetTable(name), scope);
  if (!freshness.invalid.empty()) return {"invalid: " + freshness.invalid};
  ViewCoverage coverage{.partition_column = freshness.partition_column};
  for (PartitionFreshness& partition : freshness.partitions) {
    if (partition.state == State::kObsolete) continue;
    coverage.is_behind |= partition.tolerated;
    if (partition.state == State::kFresh ||
        (partition.state == State::kStale && partition.tolerated)) {
      coverage.partitions.push_back(std::move(partition.name));
      coverage.bounds.push_back(std::move(partition.bounds));
    } else if (!partition.tolerated) {
      coverage.gaps.push_back(
          {partition.bounds, GapReason(partition, freshness.partition_column.has_value())});
    }
  }
  return coverage;
}

// `model` has what the settings decide.
std::vector<ViewCandidate> CandidatesOver(const std::vector<const TableSnapshot*>& tables,
                                          const std::shared_ptr<const BindContext>& scope,
                                          const ViewCandidate& model) {
  std::vector<ViewCandidate> candidates;
  std::unordered_map<uint64_t, size_t> positions;
  for (const TableSnapshot* table : tables) {
    for (ViewOutline& outline : OutlinesKeptWith(*scope->snapshot(), table->id())) {
      if (!CallerMaySee(outline.view.database)) continue;
      const auto [position, is_new] = positions.emplace(outline.view_id, candidates.size());
      if (is_new) {
        ViewCandidate& added = candidates.emplace_back(model);
        added.name = outline.view;
        added.id = outline.view_id;
        added.aggregates = outline.aggregates;
        added.open = [scope, name = outline.view, id = outline.view_id] {
          return OpenCandidate(name, id, *scope);
        };
        added.coverage = [scope, name = outline.view] { return CoverageOf(name, *scope); };
      }
      candidates[position->second].tables.push_back({table->id(), std::move(outline.column_ids)});
    }
  }
  return candidates;
}

}  // namespace

void OfferViews(const BindContext& scope, const std::map<std::string, TypedValue>& settings,
                OptimizerOptions& options) {
  const auto value_of = [&](const char* name) { return settings.at(name).value.int64(); };
  if (value_of("enable_materialized_view_rewrite") == 0) return;
  ViewCandidate model;
  model.may_unite = value_of("enable_materialized_view_union_rewrite") != 0;
  if (value_of("enable_materialized_view_nest_rewrite") != 0) {
    model.max_level = static_cast<size_t>(value_of("nested_mv_rewrite_max_level"));
  }
  options.find_views = [scope = std::make_shared<const BindContext>(scope),
                        model](const std::vector<const TableSnapshot*>& tables) {
    return CandidatesOver(tables, scope, model);
  };
}

}  // namespace stele
