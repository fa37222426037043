#include "libexec/views/view_catalog.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "libexec/plan/binder/caller.h"
#include "libexec/views/view_links.h"
#include "libexec/views/view_query.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/table/changelog.h"
#include "libstore/table/stored_snapshot.h"
#include "libstore/table/stored_transaction.h"

namespace stele {
namespace {

using ViewList = std::vector<std::shared_ptr<const TableSnapshot>>;

const CatalogState& CatalogOf(const Snapshot& snapshot) {
  return dynamic_cast<const StoredSnapshot&>(snapshot).state();
}

bool HasViewRecords(const CatalogState& state) { return !state.Scan(AllViewRecords(), 1).empty(); }

// It ends even if the links make a circle.
ViewList LowerViewsFirst(const ViewList& views) {
  std::map<uint64_t, std::shared_ptr<const TableSnapshot>> unvisited;
  for (const auto& view : views) unvisited.emplace(view->id(), view);
  struct Visit {
    std::shared_ptr<const TableSnapshot> view;
    std::vector<uint64_t> offsets;
  };
  std::vector<Visit> path;
  const auto enter = [&](uint64_t id) {
    const auto entry = unvisited.extract(id);
    if (entry) path.push_back({entry.mapped(), ViewRecordOf(*entry.mapped()).linked_offsets});
  };
  ViewList ordered;
  for (const auto& view : views) {
    for (enter(view->id()); !path.empty();) {
      Visit& top = path.back();
      if (top.offsets.empty()) {
        ordered.push_back(std::move(top.view));
        path.pop_back();
        continue;
      }
      const uint64_t below = top.view->id() + top.offsets.back();
      top.offsets.pop_back();
      enter(below);
    }
  }
  return ordered;
}

struct ViewInputs {
  TableName name;
  std::set<uint64_t> table_ids;
};

// Each refresh in a circle would call for another.
void RefuseCircle(std::map<uint64_t, ViewInputs> views) {
  const auto reads_no_view = [&](const auto& view) {
    return std::ranges::none_of(view.second.table_ids,
                                [&](uint64_t id) { return views.contains(id); });
  };
  while (std::erase_if(views, reads_no_view) != 0) {
  }
  if (views.empty()) return;
  // Every view that is left reads another, so a walk of that many steps ends in the circle.
  const ViewInputs* view = &views.begin()->second;
  for (size_t step = 0; step < views.size(); ++step) {
    view = &views.at(
        *std::ranges::find_if(view->table_ids, [&](uint64_t id) { return views.contains(id); }));
  }
  Fail(ErrorCode::kInvalid, "materialized view {} would read itself; drop it first",
       QuoteForMessage(view->name.ToString()));
}

void WarnOfLostChangelogs(const TableSnapshot& view, const ViewQuery& query, const Snapshot& before,
                          std::vector<std::string>& warnings) {
  if (view.schema().materialization->incremental_layout == 0) return;
  for (const ScanOp* scan : query.scans) {
    const auto earlier = before.FindTable(scan->table->name());
    if (earlier == nullptr || !Changelog(earlier).is_on() || Changelog(scan->table).is_on())
      continue;
    warnings.push_back(fmt::format(
        "materialized view {} cannot be refreshed incrementally while {} has no changelog",
        QuoteForMessage(view.name().ToString()), QuoteForMessage(earlier->name().ToString())));
    return;
  }
}

}  // namespace

ViewList ListMaterializedViews(const Snapshot& snapshot) {
  if (!HasViewRecords(CatalogOf(snapshot))) return {};
  ViewList views;
  for (const std::string& database : snapshot.ListDatabases()) {
    for (const TableListing& listed : snapshot.ListTables(database)) {
      if (listed.is_materialized) views.push_back(snapshot.GetTable({database, listed.name}));
    }
  }
  return LowerViewsFirst(views);
}

std::shared_ptr<const TableSnapshot> GetMaterializedView(const Snapshot& snapshot,
                                                         const TableName& name) {
  std::shared_ptr<const TableSnapshot> table = snapshot.FindTable(name);
  if (table != nullptr) {
    const std::optional<Materialization>& materialization = table->schema().materialization;
    if (materialization && !materialization->is_state) return table;
  }
  if (table != nullptr || snapshot.FindView(name)) {
    Fail(ErrorCode::kInvalid, "{} is {}, not a materialized view", QuoteForMessage(name.ToString()),
         table != nullptr ? "a table" : "an ordinary view");
  }
  std::vector<std::string> names;
  for (const TableListing& listed : snapshot.ListTables(name.database)) {
    if (listed.is_materialized) names.push_back(listed.name);
  }
  Fail(ErrorCode::kNotFound, "materialized view {} does not exist{}",
       QuoteForMessage(name.ToString()), DidYouMean(name.table, names));
}

std::vector<ViewOutline> OutlinesKeptWith(const Snapshot& snapshot, uint64_t table_id) {
  const CatalogState& state = CatalogOf(snapshot);
  std::vector<ViewOutline> outlines;
  for (const auto& [key, value] : state.Scan(ViewLinkRecord::Of(table_id), CatalogState::kAll)) {
    const uint64_t view_id = ViewLinkRecord::ViewIdIn(key);
    auto link = DecodeRecord<ViewLinkRecord>(value);
    for (uint64_t& offset : link.table_offsets) offset += view_id;
    outlines.push_back({{std::move(link.database), std::move(link.view)},
                        view_id,
                        link.trigger,
                        link.aggregates,
                        std::move(link.table_offsets),
                        std::move(link.column_ids)});
  }
  return outlines;
}

std::vector<ViewOutline> ViewsOver(const Snapshot& snapshot, uint64_t table_id) {
  std::vector<ViewOutline> outlines = OutlinesKeptWith(snapshot, table_id);
  std::erase_if(outlines, [&](const ViewOutline& outline) {
    return !CatalogOf(snapshot).Get(ViewRecord::Key(outline.view_id));
  });
  return outlines;
}

BoundQuery BindViewQuery(const TableSnapshot& view, const BindContext& scope) {
  return GetViewQuery(view, scope).bound;
}

std::vector<TableName> StateTablesOf(const TableSnapshot& view) {
  std::vector<TableName> names;
  for (std::string& name : ViewRecordOf(view).state_tables) {
    names.push_back({view.name().database, std::move(name)});
  }
  return names;
}

std::vector<std::string> FollowDefinitions(Transaction& transaction, const BindContext& scope) {
  if (!HasViewRecords(CatalogTransaction::From(transaction).draft())) return {};
  const std::shared_ptr<const Snapshot> before = transaction.snapshot();
  const std::shared_ptr<const Snapshot> after = transaction.ReadOwnWrites();
  const BindContext old_scope = ScopeOn(before, scope);
  const BindContext new_scope = ScopeOn(after, scope);
  std::vector<std::string> warnings;
  std::map<uint64_t, ViewInputs> inputs;
  for (const auto& view : ListMaterializedViews(*after)) {
    std::string reason;
    const std::optional<ViewQuery> query = TryViewQuery(*view, new_scope, reason);
    LinkView(transaction, *view, query ? &*query : nullptr);
    if (query) {
      inputs[view->id()].name = view->name();
      for (const ScanOp* scan : query->scans)
        inputs[view->id()].table_ids.insert(scan->table->id());
      WarnOfLostChangelogs(*view, *query, *before, warnings);
    }
    if (query || ViewRecordOf(*view).inactive) continue;
    const std::shared_ptr<const TableSnapshot> earlier = before->FindTable(view->name());
    std::string earlier_reason;
    if (earlier != nullptr && earlier->id() == view->id() && CallerMaySee(view->name().database) &&
        TryViewQuery(*earlier, old_scope, earlier_reason)) {
      warnings.push_back(fmt::format("this makes materialized view {} invalid: {}",
                                     QuoteForMessage(view->name().ToString()), reason));
    }
  }
  RefuseCircle(std::move(inputs));
  return warnings;
}

}  // namespace stele
