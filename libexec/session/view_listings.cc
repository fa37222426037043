// The SHOW statements, system tables and table functions about materialized views and their tasks.
#include "libexec/session/view_listings.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "libexec/formats/json_array.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/session/ddl_text.h"
#include "libexec/session/planning.h"
#include "libexec/session/table_functions.h"
#include "libexec/views/tasks/view_status.h"
#include "libexec/views/view_catalog.h"
#include "libexec/views/view_query.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/aggregation_names.h"
#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using ViewPtr = std::shared_ptr<const TableSnapshot>;

// A row of a listing, whose cells name their columns.
class NamedCells {
 public:
  NamedCells& Text(const char* name, std::string_view text) {
    return Add(name, DataType::String(), Value::Text(std::string(text)));
  }
  NamedCells& Count(const char* name, Int128 count) {
    return Add(name, DataType::BigInt(), Value::Integer(count));
  }
  NamedCells& Flag(const char* name, bool flag) {
    return Add(name, DataType::Boolean(), Value::Integer(flag ? 1 : 0));
  }
  // NULL for 0.
  NamedCells& Time(const char* name, int64_t micros) {
    return Add(name, DataType::DateTime(),
               micros == 0 ? Value() : Value::Integer(micros - micros % kMicrosPerSecond));
  }
  NamedCells& Seconds(const char* name, int64_t micros) {
    return Add(name, DataType::Decimal(18, 3), Value::Integer(micros / 1000));
  }

  std::vector<ResultColumn> columns;
  std::vector<Value> values;

 private:
  NamedCells& Add(const char* name, DataType type, Value value) {
    columns.push_back({name, type});
    values.push_back(std::move(value));
    return *this;
  }
};

// What a row is made from. A blank one gives the columns of a listing that has no rows.
struct ListedView {
  uint64_t id = 0;
  TableName name = {};
  TableSchema schema = {};
  Materialization definition = {};
  std::string create_sql = {};
  uint64_t rows = 0;
  std::string scheme = {};
  std::string_view state = {};
  std::string_view task_state = {};
  std::string invalid = {};
  size_t stale_partitions = 0;
  int64_t next_run_micros = 0;
  TaskRecord task = {};
  RewriteUses rewrites = {};
  TaskRunRecord run = {};  // The row's own, or the last. Its number is 0 if there is none.

  std::string task_name() const { return fmt::format("mv-{}", id); }
  std::string run_state() const { return run.number == 0 ? "" : ToUpper(NameOf(run.state)); }
  std::string run_partitions() const { return fmt::format("{}", fmt::join(run.partitions, ",")); }
  // 0 unless the run has ended.
  int64_t finished_micros() const {
    return run.state == RunState::kRunning ? 0 : run.started_micros + run.duration_micros;
  }
};

ListedView ListedViewOf(const ViewPtr& view, const BindContext& scope) {
  const ViewStatus status(view, scope);
  return {view->id(),
          view->name(),
          view->schema(),
          *view->schema().materialization,
          CreateMaterializedViewSql(*view, view->name().database),
          view->live_rows(),
          status.scheme(),
          status.state(),
          status.task_state(),
          status.freshness.invalid,
          status.stale_partitions(),
          status.next_run_micros(),
          status.task,
          status.rewrites,
          status.last_run.value_or(TaskRunRecord())};
}

bool IsSynchronousView(const TableSnapshot& view) {
  return view.schema().materialization->trigger == RefreshTrigger::kSynchronous;
}

using CellsOf = NamedCells (*)(const ListedView& view);
using ViewTest = std::function<bool(const TableSnapshot& view)>;

ResultTable ListViews(const BindContext& scope, const ViewTest& is_listed, CellsOf cells_of) {
  ResultTable listing(cells_of({}).columns);
  for (const ViewPtr& view : ListMaterializedViews(*scope.snapshot())) {
    if (!CallerMaySee(view->name().database)) continue;
    if (is_listed(*view)) listing.AddRow(cells_of(ListedViewOf(view, scope)).values);
  }
  return listing;
}

ResultTable ListRuns(const BindContext& scope, CellsOf cells_of) {
  ResultTable listing(cells_of({}).columns);
  for (const ViewPtr& view : ListMaterializedViews(*scope.snapshot())) {
    if (IsSynchronousView(*view) || !CallerMaySee(view->name().database)) continue;
    ListedView listed{view->id(), view->name()};
    listed.task = TaskOf(*view);
    for (TaskRunRecord& run : HistoryOf(*view, scope.now_micros)) {
      listed.run = std::move(run);
      listing.AddRow(cells_of(listed).values);
    }
  }
  return listing;
}

std::string_view RefreshTypeOf(RefreshTrigger trigger) {
  if (trigger == RefreshTrigger::kSynchronous) return "ROLLUP";
  return trigger == RefreshTrigger::kManual ? "MANUAL" : "ASYNC";
}

std::string_view PartitionTypeOf(const TableSchema& schema) {
  if (schema.partitioning.kind == Partitioning::Kind::kNone) return "UNPARTITIONED";
  return schema.partitioning.kind == Partitioning::Kind::kRange ? "RANGE" : "LIST";
}

// The columns that SHOW and information_schema share, between those that they name differently.
NamedCells StarRocksViewCells(const ListedView& view, std::span<const char* const, 5> names) {
  return NamedCells()
      .Count(names[0], view.id)
      .Text(names[1], view.name.database)
      .Text(names[2], view.name.table)
      .Text("refresh_type", RefreshTypeOf(view.definition.trigger))
      .Flag("is_active", view.invalid.empty())
      .Text("inactive_reason", view.invalid)
      .Text("partition_type", PartitionTypeOf(view.schema))
      .Text("task_name", view.task_name())
      .Time("last_refresh_start_time", view.run.started_micros)
      .Time("last_refresh_finished_time", view.finished_micros())
      .Seconds("last_refresh_duration", view.run.duration_micros)
      .Text("last_refresh_state", view.run_state())
      .Text("last_refresh_mv_refresh_partitions", view.run_partitions())
      .Text("last_refresh_error_message", view.run.error)
      .Count(names[3], view.rows)
      .Text("freshness", ToUpper(view.state))
      .Count("stale_partitions", view.stale_partitions)
      .Count("rewrite_count", view.rewrites.count)
      .Time("last_rewrite_time", view.rewrites.last_micros)
      .Text(names[4], view.create_sql);
}

NamedCells ShownViewCells(const ListedView& view) {
  constexpr const char* kNames[] = {"id", "database_name", "name", "rows", "text"};
  return StarRocksViewCells(view, kNames);
}

NamedCells SchemaViewCells(const ListedView& view) {
  constexpr const char* kNames[] = {"materialized_view_id", "table_schema", "table_name",
                                    "table_rows", "materialized_view_definition"};
  NamedCells cells = StarRocksViewCells(view, kNames);
  for (ResultColumn& column : cells.columns) column.name = ToUpper(column.name);
  return cells;
}

NamedCells SchemaTaskCells(const ListedView& view) {
  return NamedCells()
      .Text("TASK_NAME", view.task_name())
      .Time("CREATE_TIME", view.task.created_micros)
      .Text("SCHEDULE", view.scheme)
      .Text("DATABASE", view.name.database)
      .Text("VIEW_NAME", view.name.table)
      .Text("DEFINITION", view.definition.source.query)
      .Text("STATE", ToUpper(view.task_state))
      .Time("NEXT_RUN_TIME", view.next_run_micros);
}

NamedCells SchemaRunCells(const ListedView& view) {
  const TaskRunRecord& run = view.run;
  return NamedCells()
      .Text("TASK_NAME", view.task_name())
      .Count("RUN", run.number)
      .Time("CREATE_TIME", run.started_micros)
      .Time("FINISH_TIME", view.finished_micros())
      .Text("STATE", view.run_state())
      .Text("DATABASE", view.name.database)
      .Text("VIEW_NAME", view.name.table)
      .Time("EXPIRE_TIME", run.started_micros + view.task.run_ttl_micros)
      .Text("ERROR_CODE", run.error_code)
      .Text("ERROR_MESSAGE", run.error)
      .Text("CAUSE", ToUpper(NameOf(run.cause)))
      .Count("ATTEMPT", run.attempt)
      .Text("REFRESH_MODE", ToUpper(NameOf(run.mode)))
      .Text("PARTITIONS", view.run_partitions())
      .Text("FALLBACK_REASON", run.fallback_reason)
      .Count("ROWS_WRITTEN", run.rows_written)
      .Seconds("DURATION", run.duration_micros);
}

NamedCells DorisRunCells(const ListedView& view) {
  constexpr std::string_view kModes[] = {"NOT_REFRESH", "INCREMENTAL", "PARTIAL", "COMPLETE"};
  const TaskRunRecord& run = view.run;
  const bool has_succeeded = run.state == RunState::kSuccess;
  const std::string partitions = JsonArrayOfStrings(run.partitions);
  return NamedCells()
      .Count("TaskId", run.number)
      .Count("JobId", view.id)
      .Text("JobName", view.task_name())
      .Count("MvId", view.id)
      .Text("MvName", view.name.table)
      .Text("MvDatabaseName", view.name.database)
      .Text("Status", view.run_state())
      .Text("ErrorMsg", run.error)
      .Time("CreateTime", run.started_micros)
      .Time("StartTime", run.started_micros)
      .Time("FinishTime", view.finished_micros())
      .Count("DurationMs", run.duration_micros / 1000)
      .Text("TaskContext", JsonObject()
                               .Add("triggerMode", ToUpper(NameOf(run.cause)))
                               .Add("attempt", run.attempt)
                               .Text())
      .Text("RefreshMode", kModes[static_cast<size_t>(run.mode)])
      .Text("NeedRefreshPartitions", has_succeeded ? partitions : "")
      .Text("CompletedPartitions", partitions)
      .Text("Progress", has_succeeded ? fmt::format("100.00% ({0}/{0})", run.partition_count) : "")
      .Text("IvmFallbackReason", run.fallback_reason);
}

NamedCells DorisJobCells(const ListedView& view) {
  return NamedCells()
      .Count("Id", view.id)
      .Text("Name", view.task_name())
      .Count("MvId", view.id)
      .Text("MvName", view.name.table)
      .Text("MvDatabaseName", view.name.database)
      .Text("ExecuteType",
            view.definition.trigger == RefreshTrigger::kSchedule ? "RECURRING" : "MANUAL")
      .Text("RecurringStrategy", view.scheme)
      .Text("Status", view.task.paused ? "PAUSED" : "RUNNING")
      .Time("CreateTime", view.task.created_micros);
}

NamedCells DorisViewCells(const ListedView& view) {
  JsonObject properties;
  for (const auto& [name, value] : view.schema.properties) properties.Add(name, value);
  const bool has_failed = view.run.state == RunState::kFailed;
  return NamedCells()
      .Count("Id", view.id)
      .Text("Name", view.name.table)
      .Text("JobName", view.task_name())
      .Text("State", view.invalid.empty() ? "NORMAL" : "SCHEMA_CHANGE")
      .Text("SchemaChangeDetail", view.invalid)
      .Text("RefreshState", has_failed                 ? "FAIL"
                            : view.task.refreshes == 0 ? "INIT"
                                                       : "SUCCESS")
      .Text("RefreshInfo",
            fmt::format("BUILD {} REFRESH {}", view.definition.deferred ? "DEFERRED" : "IMMEDIATE",
                        view.scheme))
      .Text("QuerySql", view.definition.source.query)
      .Text("MvProperties", properties.Text())
      .Text("MvPartitionInfo", ViewPartitionBySql(view.schema))
      .Flag("SyncWithBaseTables", view.state == "fresh");
}

BindContext ScopeOfCall(const SourceCall& call) {
  return ScopeOn(call.snapshot(), NewScope(nullptr));
}

// The value of the call's one argument.
std::string OnlyArgument(const SourceCall& call, std::string_view name, std::string_view example) {
  if (call.arguments.size() != 1 || call.arguments[0].name != name) {
    Fail(ErrorCode::kInvalid, "write {}('{}' = '{}')", call.function, name, example);
  }
  return ToText(call.arguments[0].value.value, call.arguments[0].value.type);
}

void RequireTypeMv(const SourceCall& call) {
  const std::string type = OnlyArgument(call, "type", "mv");
  if (EqualsIgnoreCase(type, "mv")) return;
  Fail(ErrorCode::kUnsupported, "{} of type {} are not supported; the only type is 'mv'",
       call.function, QuoteForMessage(type));
}

std::shared_ptr<const RowSource> SourceOfCall(const SourceCall& call, ResultTable listing) {
  return SourceOfListing(call.function, listing);
}

bool HasTask(const TableSnapshot& view) { return !IsSynchronousView(view); }

std::vector<ViewPtr> SynchronousViewsOver(const TableSnapshot& table, const Snapshot& snapshot) {
  std::vector<ViewPtr> views;
  for (const ViewOutline& outline : ViewsOver(snapshot, table.id())) {
    if (outline.trigger == RefreshTrigger::kSynchronous && CallerMaySee(outline.view.database)) {
      views.push_back(snapshot.GetTable(outline.view));
    }
  }
  return views;
}

void DescribeIndex(const TableSnapshot& index, ResultTable& listing) {
  const TableSchema& schema = index.schema();
  bool is_first = true;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const ColumnSchema& column = schema.columns[i];
    if (column.hidden) continue;
    const std::optional<std::string> default_text = DefaultText(column);
    listing.AddRow(
        {Value::Text(is_first ? index.name().table : ""),
         Value::Text(is_first ? KeyModelName(schema.model) : ""), Value::Text(column.name),
         Value::Text(ToString(column.type)), Value::Text(column.nullable ? "YES" : "NO"),
         Value::Text(std::ranges::count(schema.key, i) != 0 ? "true" : "false"),
         default_text ? Value::Text(*default_text) : Value(),
         Value::Text(std::string(AggregationName(column.aggregation))),
         Value::Text(is_first && schema.materialization ? schema.materialization->source.query
                                                        : "")});
    is_first = false;
  }
}

}  // namespace

ResultTable ShowMaterializedViews(const std::string& database,
                                  const std::optional<std::string>& like,
                                  const BindContext& scope) {
  scope.snapshot()->ListTables(database);  // Refuses a missing one.
  const auto is_listed = [&](const TableSnapshot& view) {
    return view.name().database == database && (!like || IsNameLike(view.name().table, *like));
  };
  return ListViews(scope, is_listed, ShownViewCells);
}

ResultTable ShowSynchronousViews(const std::string& database, const BindContext& scope) {
  ResultTable listing({CountColumn("JobId"), TextColumn("TableName"), TextColumn("BaseIndexName"),
                       TextColumn("RollupIndexName"), CountColumn("RollupId"), TextColumn("State"),
                       TextColumn("Msg")});
  const std::shared_ptr<const Snapshot> snapshot = scope.snapshot();
  for (const TableListing& listed : snapshot->ListTables(database)) {
    if (listed.is_view) continue;
    for (const ViewPtr& view :
         SynchronousViewsOver(*snapshot->GetTable({database, listed.name}), *snapshot)) {
      listing.AddRow({Value::Integer(view->id()), Value::Text(listed.name),
                      Value::Text(listed.name), Value::Text(view->name().table),
                      Value::Integer(view->id()), Value::Text("FINISHED"),
                      Value::Text(FreshnessOf(*view, scope).invalid)});
    }
  }
  return listing;
}

ResultTable ShowSchemaChanges(const std::string& database, const BindContext& scope) {
  scope.snapshot()->ListTables(database);  // Refuses a missing one.
  return ResultTable({CountColumn("JobId"), TextColumn("TableName"), TextColumn("CreateTime"),
                      TextColumn("FinishTime"), TextColumn("IndexName"), CountColumn("IndexId"),
                      CountColumn("OriginIndexId"), TextColumn("SchemaVersion"),
                      CountColumn("TransactionId"), TextColumn("State"), TextColumn("Msg"),
                      TextColumn("Progress"), CountColumn("Timeout")});
}

ResultTable DescribeWithSynchronousViews(const TableSnapshot& table, const BindContext& scope) {
  ResultTable listing({TextColumn("IndexName"), TextColumn("IndexKeysType"), TextColumn("Field"),
                       TextColumn("Type"), TextColumn("Null"), TextColumn("Key"),
                       TextColumn("Default"), TextColumn("Extra"), TextColumn("Definition")});
  DescribeIndex(table, listing);
  for (const ViewPtr& view : SynchronousViewsOver(table, *scope.snapshot())) {
    DescribeIndex(*view, listing);
  }
  return listing;
}

std::shared_ptr<const RowSource> OpenMaterializedViews(const SourceCall& call) {
  const auto is_listed = [](const TableSnapshot&) { return true; };
  return SourceOfCall(call, ListViews(ScopeOfCall(call), is_listed, SchemaViewCells));
}

std::shared_ptr<const RowSource> OpenViewTasks(const SourceCall& call) {
  return SourceOfCall(call, ListViews(ScopeOfCall(call), HasTask, SchemaTaskCells));
}

std::shared_ptr<const RowSource> OpenViewTaskRuns(const SourceCall& call) {
  return SourceOfCall(call, ListRuns(ScopeOfCall(call), SchemaRunCells));
}

std::shared_ptr<const RowSource> OpenDorisTasks(const SourceCall& call) {
  RequireTypeMv(call);
  return SourceOfCall(call, ListRuns(ScopeOfCall(call), DorisRunCells));
}

std::shared_ptr<const RowSource> OpenDorisJobs(const SourceCall& call) {
  RequireTypeMv(call);
  return SourceOfCall(call, ListViews(ScopeOfCall(call), HasTask, DorisJobCells));
}

std::shared_ptr<const RowSource> OpenMvInfos(const SourceCall& call) {
  const std::string database = OnlyArgument(call, "database", call.database);
  const BindContext scope = ScopeOfCall(call);
  RequireReadable(database);
  scope.snapshot()->ListTables(database);  // Refuses a missing one.
  const auto is_listed = [&](const TableSnapshot& view) {
    return view.name().database == database && HasTask(view);
  };
  return SourceOfCall(call, ListViews(scope, is_listed, DorisViewCells));
}

}  // namespace stele
