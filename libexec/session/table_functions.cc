#include "libexec/session/table_functions.h"

#include <string_view>
#include <utility>

#include "libexec/files/file_source.h"
#include "libexec/plan/row_source.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr TableFunction kTableFunctions[] = {
    {"changelog", OpenChangelog, "changelog('table' = name)",
     "A table's recorded changes; see stele-changes(7)."},
    {"generate_series", OpenSeries, "generate_series([first, ]last[, step])",
     "The integers from first, by default 0, up to and including last."},
    {"information_schema.character_sets", OpenCharacterSets},
    {"information_schema.collations", OpenCollations},
    {"information_schema.column_privileges", OpenEmptyTable},
    {"information_schema.columns", OpenColumns},
    {"information_schema.engines", OpenEngines},
    {"information_schema.events", OpenEmptyTable},
    {"information_schema.functions", OpenFunctions},
    {"information_schema.key_column_usage", OpenKeyColumnUsage},
    {"information_schema.materialized_views", OpenMaterializedViews},
    {"information_schema.parameters", OpenEmptyTable},
    {"information_schema.partitions", OpenPartitions},
    {"information_schema.referential_constraints", OpenEmptyTable},
    {"information_schema.routines", OpenEmptyTable},
    {"information_schema.schemata", OpenSchemata},
    {"information_schema.statistics", OpenKeyStatistics},
    {"information_schema.table_constraints", OpenTableConstraints},
    {"information_schema.table_privileges", OpenEmptyTable},
    {"information_schema.table_stream_consumption", OpenStreamConsumption},
    {"information_schema.table_streams", OpenTableStreams},
    {"information_schema.tables", OpenTables},
    {"information_schema.task_runs", OpenViewTaskRuns},
    {"information_schema.tasks", OpenViewTasks},
    {"information_schema.triggers", OpenEmptyTable},
    {"information_schema.views", OpenViews},
    {"jobs", OpenDorisJobs, "jobs('type' = 'mv')",
     "The refresh tasks of materialized views; see mvrefresh(1)."},
    {"mv_infos", OpenMvInfos, "mv_infos('database' = name)", "A database's materialized views."},
    {"numbers", OpenNumbers, "numbers('number' = n[, 'const_value' = x])",
     "n rows that count from 0, or that all hold x."},
    {"range", OpenSeries, "range([first, ]end[, step])",
     "As generate_series, but stopping before end."},
    {"tasks", OpenDorisTasks, "tasks('type' = 'mv')", "The runs of refresh tasks."},
    {"read_csv", OpenFiles, "read_csv(path, ...)", "The rows of CSV files; see stele-files(7)."},
    {"read_json", OpenFiles, "read_json(path, ...)", "The rows of JSON files."},
    {"read_parquet", OpenFiles, "read_parquet(path, ...)", "The rows of Parquet files."},
};

}  // namespace

std::span<const TableFunction> TableFunctions() { return kTableFunctions; }

bool IsInformationSchema(std::string_view database) {
  return EqualsIgnoreCase(database, "information_schema");
}

void RefuseInformationSchema(std::string_view database) {
  if (!IsInformationSchema(database)) return;
  Fail(ErrorCode::kInvalid, "information_schema is built in, and can only be queried or described");
}

std::vector<std::string> InformationSchemaTables() {
  std::vector<std::string> names;
  for (const TableFunction& function : kTableFunctions) {
    if (function.signature.empty())
      names.emplace_back(function.name.substr(function.name.find('.') + 1));
  }
  return names;
}

std::shared_ptr<const RowSource> OpenSource(const SourceCall& call) {
  std::vector<std::string> names;
  for (const TableFunction& function : kTableFunctions) {
    if (function.name == call.function) return function.open(call);
    names.emplace_back(function.name);
  }
  Fail(ErrorCode::kUnsupported, "the table function or system table {} is not supported{}",
       call.function, DidYouMean(call.function, names));
}

std::shared_ptr<const RowSource> SourceOfListing(std::string description, ResultTable& listing) {
  std::vector<ColumnSchema> columns;
  for (const auto& [name, type] : listing.columns()) {
    ColumnSchema& column = columns.emplace_back();
    column.name = name;
    column.type = type;
  }
  return SourceInMemory(std::move(description), std::move(columns), listing.TakeRows());
}

}  // namespace stele
