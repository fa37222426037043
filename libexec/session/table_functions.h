#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/formats/result_table.h"
#include "libexec/plan/binder/binder.h"

// The table functions and the tables of information_schema. Adding one takes a declaration here and
// a row in table_functions.cc.
namespace stele {

// What information_schema calls the only ones that there are. The catalog's name is Doris's.
inline constexpr std::string_view kCatalogName = "internal";
inline constexpr std::string_view kEngine = "OLAP";
inline constexpr std::string_view kCharacterSet = "utf8mb4";
inline constexpr std::string_view kCollation = "utf8mb4_bin";
inline constexpr int kCollationId = 46;

struct TableFunction {
  std::string_view name;
  std::shared_ptr<const RowSource> (*open)(const SourceCall& call);
  // Both are empty for a table of information_schema.
  std::string_view signature = {};
  std::string_view description = {};
};

std::span<const TableFunction> TableFunctions();

// The database of the tables that describe the others. Letter case does not count in its name.
bool IsInformationSchema(std::string_view database);
// For statements that need what is stored.
void RefuseInformationSchema(std::string_view database);
std::vector<std::string> InformationSchemaTables();

// Throws Error(kUnsupported) for an unknown name, suggesting the nearest.
std::shared_ptr<const RowSource> OpenSource(const SourceCall& call);

// The listing's rows, which it gives up.
std::shared_ptr<const RowSource> SourceOfListing(std::string description, ResultTable& listing);

// catalog_tables.cc
std::shared_ptr<const RowSource> OpenSchemata(const SourceCall& call);
std::shared_ptr<const RowSource> OpenTables(const SourceCall& call);
std::shared_ptr<const RowSource> OpenColumns(const SourceCall& call);
std::shared_ptr<const RowSource> OpenViews(const SourceCall& call);
std::shared_ptr<const RowSource> OpenPartitions(const SourceCall& call);
// change_tables.cc
std::shared_ptr<const RowSource> OpenChangelog(const SourceCall& call);
std::shared_ptr<const RowSource> OpenTableStreams(const SourceCall& call);
std::shared_ptr<const RowSource> OpenStreamConsumption(const SourceCall& call);
// driver_tables.cc
std::shared_ptr<const RowSource> OpenCharacterSets(const SourceCall& call);
std::shared_ptr<const RowSource> OpenCollations(const SourceCall& call);
std::shared_ptr<const RowSource> OpenEmptyTable(const SourceCall& call);
std::shared_ptr<const RowSource> OpenEngines(const SourceCall& call);
std::shared_ptr<const RowSource> OpenKeyColumnUsage(const SourceCall& call);
std::shared_ptr<const RowSource> OpenKeyStatistics(const SourceCall& call);
std::shared_ptr<const RowSource> OpenTableConstraints(const SourceCall& call);
// function_listing.cc
std::shared_ptr<const RowSource> OpenFunctions(const SourceCall& call);
// series.cc
std::shared_ptr<const RowSource> OpenSeries(const SourceCall& call);
std::shared_ptr<const RowSource> OpenNumbers(const SourceCall& call);
// view_listings.cc
std::shared_ptr<const RowSource> OpenMaterializedViews(const SourceCall& call);
std::shared_ptr<const RowSource> OpenViewTasks(const SourceCall& call);
std::shared_ptr<const RowSource> OpenViewTaskRuns(const SourceCall& call);
std::shared_ptr<const RowSource> OpenDorisTasks(const SourceCall& call);
std::shared_ptr<const RowSource> OpenDorisJobs(const SourceCall& call);
std::shared_ptr<const RowSource> OpenMvInfos(const SourceCall& call);

}  // namespace stele
