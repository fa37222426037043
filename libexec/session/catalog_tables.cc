// The tables of information_schema that describe the catalog, under MySQL's column names.
#include <algorithm>
#include <utility>

#include "libexec/plan/binder/caller.h"
#include "libexec/session/ddl_text.h"
#include "libexec/session/settings.h"
#include "libexec/session/table_functions.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

// With the further ones that MySQL's drivers ask for, if the caller is one.
template <typename Cell>
std::vector<Cell> ForCaller(std::vector<Cell> cells, const std::vector<Cell>& for_drivers) {
  if (WantsMysqlSpellings()) cells.insert(cells.end(), for_drivers.begin(), for_drivers.end());
  return cells;
}

Value TextIf(bool applies, std::string_view text) {
  return applies ? Value::Text(std::string(text)) : Value();
}

// With the columns that name a table in front.
ResultTable ListingOfTables(std::vector<ResultColumn> columns) {
  columns.insert(columns.begin(), {TextColumn("TABLE_CATALOG"), TextColumn("TABLE_SCHEMA"),
                                   TextColumn("TABLE_NAME")});
  return ResultTable(std::move(columns));
}

void AddRowOf(const TableName& table, std::vector<Value> row, ResultTable& listing) {
  row.insert(row.begin(), {Value::Text(std::string(kCatalogName)), Value::Text(table.database),
                           Value::Text(table.table)});
  listing.AddRow(row);
}

template <typename VisitTable, typename VisitView>
void ForEachTableAndView(const SourceCall& call, VisitTable visit_table, VisitView visit_view) {
  const std::shared_ptr<const Snapshot> snapshot = call.snapshot();
  for (const std::string& database : snapshot->ListDatabases()) {
    if (!CallerMaySee(database)) continue;
    for (const TableListing& listed : snapshot->ListTables(database)) {
      const TableName name{database, listed.name};
      if (const std::optional<ViewDefinition> view = snapshot->FindView(name)) {
        visit_view(name, *view);
      } else {
        visit_table(name, *snapshot->GetTable(name));
      }
    }
  }
}

constexpr auto kSkip = [](const TableName&, const auto&) {};

Value IntegerIf(bool applies, Int128 number) { return applies ? Value::Integer(number) : Value(); }

ResultTable ListingOfColumns() {
  return ListingOfTables(ForCaller<ResultColumn>(
      {TextColumn("COLUMN_NAME"), CountColumn("ORDINAL_POSITION"), TextColumn("COLUMN_DEFAULT"),
       TextColumn("IS_NULLABLE"), TextColumn("DATA_TYPE"), CountColumn("CHARACTER_MAXIMUM_LENGTH"),
       CountColumn("NUMERIC_PRECISION"), CountColumn("NUMERIC_SCALE"),
       CountColumn("DATETIME_PRECISION"), TextColumn("COLUMN_TYPE"), TextColumn("COLUMN_KEY"),
       TextColumn("EXTRA"), TextColumn("COLUMN_COMMENT")},
      {CountColumn("CHARACTER_OCTET_LENGTH"), TextColumn("CHARACTER_SET_NAME"),
       TextColumn("COLLATION_NAME"), TextColumn("GENERATION_EXPRESSION")}));
}

// The cells of a column that drivers need otherwise than Doris gives them.
struct ColumnSpelling {
  std::string type;
  std::string key;
  std::string extra;
  bool has_length = false;
  int digits = 0;  // Of an exact number; 0 for other types.
};

ColumnSpelling SpellingOf(const TableSchema& schema, size_t position) {
  const ColumnSchema& column = schema.columns[position];
  const DataType type = column.type;
  const bool is_key = std::ranges::count(schema.key, position) > 0;
  if (!WantsMysqlSpellings()) {
    return {ToLower(ToString(type)), is_key ? KeyModelName(schema.model).substr(0, 3) : "",
            ComputedText(column), type.is_text() && type.id != TypeId::kString,
            type.is_decimal() ? type.precision : 0};
  }
  ColumnSpelling spelling{MysqlTypeSql(type), is_key && schema.is_keyed() ? "PRI" : "",
                          ToLower(ComputedText(column)), type.is_text()};
  if (type.is_integer() || type.is_decimal()) {
    spelling.digits = static_cast<int>(fmt::formatted_size("{}", LargestValue(type)));
  }
  if (type.id == TypeId::kBoolean) spelling.type.assign("tinyint(1)");
  if (type.id == TypeId::kLargeInt) spelling.type = fmt::format("decimal({},0)", spelling.digits);
  if (column.auto_increment_start) spelling.extra.assign("auto_increment");
  if (!column.generated_as.empty()) spelling.extra.assign("STORED GENERATED");
  return spelling;
}

void AddColumns(const TableName& name, const TableSchema& schema, ResultTable& listing) {
  int64_t position = 0;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const ColumnSchema& column = schema.columns[i];
    if (column.hidden) continue;
    const DataType type = column.type;
    const ColumnSpelling spelling = SpellingOf(schema, i);
    const std::optional<std::string> default_text = DefaultText(column);
    const Value length = IntegerIf(spelling.has_length, type.length);
    AddRowOf(
        name,
        ForCaller<Value>(
            {Value::Text(column.name), Value::Integer(++position),
             default_text ? Value::Text(*default_text) : Value(),
             Value::Text(column.nullable ? "YES" : "NO"),
             Value::Text(spelling.type.substr(0, spelling.type.find('('))), length,
             IntegerIf(spelling.digits != 0, spelling.digits),
             IntegerIf(spelling.digits != 0, type.scale),
             IntegerIf(type.id == TypeId::kDateTime, type.scale), Value::Text(spelling.type),
             Value::Text(spelling.key), Value::Text(spelling.extra), Value::Text(column.comment)},
            {length, TextIf(type.is_text(), kCharacterSet), TextIf(type.is_text(), kCollation),
             Value::Text(column.generated_as)}),
        listing);
  }
}

// No columns for a view that no longer binds.
TableSchema SchemaOfView(const TableName& name, const SourceCall& call) {
  BindContext scope;
  scope.snapshot = call.snapshot;
  scope.variables = DefaultSettings();
  // The view may read the very listing that is being made.
  scope.open_source = [&](const SourceCall& inner) {
    if (inner.function != call.function) return OpenSource(inner);
    ResultTable no_rows = ListingOfColumns();
    return SourceOfListing(inner.function, no_rows);
  };
  ast::ObjectName object;
  object.database = name.database;
  object.name = name.table;
  TableSchema schema;
  try {
    const BoundQuery query = BindWholeTable({name.ToString()}, object, scope);
    schema.columns.resize(query.names.size());
    for (size_t i = 0; i < query.names.size(); ++i) {
      schema.columns[i].name = query.names[i];
      schema.columns[i].type = query.types[i];
    }
  } catch (const Error& error) {
    using enum ErrorCode;
    constexpr ErrorCode kNotOfView[] = {kCancelled, kCorruption, kInternal, kOutOfMemory};
    if (std::ranges::count(kNotOfView, error.code()) > 0) throw;
  }
  return schema;
}

}  // namespace

std::shared_ptr<const RowSource> OpenSchemata(const SourceCall& call) {
  ResultTable listing(ForCaller<ResultColumn>(
      {TextColumn("CATALOG_NAME"), TextColumn("SCHEMA_NAME")},
      {TextColumn("DEFAULT_CHARACTER_SET_NAME"), TextColumn("DEFAULT_COLLATION_NAME")}));
  for (const std::string& database : call.snapshot()->ListDatabases()) {
    if (!CallerMaySee(database)) continue;
    listing.AddRow(ForCaller<Value>(
        {Value::Text(std::string(kCatalogName)), Value::Text(database)},
        {Value::Text(std::string(kCharacterSet)), Value::Text(std::string(kCollation))}));
  }
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenTables(const SourceCall& call) {
  // Those after the first two are always NULL.
  const std::vector<ResultColumn> for_drivers = {TextColumn("ENGINE"),
                                                 TextColumn("TABLE_COLLATION"),
                                                 CountColumn("VERSION"),
                                                 TextColumn("ROW_FORMAT"),
                                                 CountColumn("AVG_ROW_LENGTH"),
                                                 CountColumn("MAX_DATA_LENGTH"),
                                                 CountColumn("INDEX_LENGTH"),
                                                 CountColumn("DATA_FREE"),
                                                 CountColumn("AUTO_INCREMENT"),
                                                 {"CREATE_TIME", DataType::DateTime()},
                                                 {"UPDATE_TIME", DataType::DateTime()},
                                                 {"CHECK_TIME", DataType::DateTime()},
                                                 CountColumn("CHECKSUM"),
                                                 TextColumn("CREATE_OPTIONS")};
  ResultTable listing = ListingOfTables(
      ForCaller<ResultColumn>({TextColumn("TABLE_TYPE"), CountColumn("TABLE_ROWS"),
                               CountColumn("DATA_LENGTH"), TextColumn("TABLE_COMMENT")},
                              for_drivers));
  const auto add = [&](const TableName& name, bool is_stored, std::vector<Value> row) {
    std::vector<Value> further{TextIf(is_stored, kEngine), TextIf(is_stored, kCollation)};
    further.resize(for_drivers.size());
    AddRowOf(name, ForCaller(std::move(row), further), listing);
  };
  ForEachTableAndView(
      call,
      [&](const TableName& name, const TableSnapshot& table) {
        StorageTotals totals;
        for (const PartitionInfo& partition : DescribePartitions(table, false)) {
          totals += partition.totals;
        }
        add(name, true,
            {Value::Text(table.schema().materialization ? "MATERIALIZED VIEW" : "BASE TABLE"),
             Value::Integer(totals.rows_live), Value::Integer(totals.bytes),
             Value::Text(table.schema().comment)});
      },
      [&](const TableName& name, const ViewDefinition& view) {
        add(name, false, {Value::Text("VIEW"), Value(), Value(), Value::Text(view.comment)});
      });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenColumns(const SourceCall& call) {
  ResultTable listing = ListingOfColumns();
  ForEachTableAndView(
      call,
      [&](const TableName& name, const TableSnapshot& table) {
        AddColumns(name, table.schema(), listing);
      },
      [&](const TableName& name, const ViewDefinition&) {
        AddColumns(name, SchemaOfView(name, call), listing);
      });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenViews(const SourceCall& call) {
  ResultTable listing = ListingOfTables({TextColumn("VIEW_DEFINITION")});
  ForEachTableAndView(call, kSkip, [&](const TableName& name, const ViewDefinition& view) {
    AddRowOf(name, {Value::Text(view.query)}, listing);
  });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenPartitions(const SourceCall& call) {
  ResultTable listing =
      ListingOfTables({TextColumn("PARTITION_NAME"), CountColumn("PARTITION_ORDINAL_POSITION"),
                       TextColumn("PARTITION_EXPRESSION"), TextColumn("PARTITION_DESCRIPTION"),
                       CountColumn("TABLE_ROWS"), CountColumn("DATA_LENGTH")});
  const auto add_partitions = [&](const TableName& name, const TableSnapshot& table) {
    std::string key;
    for (const size_t column : table.schema().partitioning.columns) {
      if (!key.empty()) key += ", ";
      key += table.schema().columns[column].name;
    }
    int64_t position = 0;
    for (const auto& [record, values, totals] : DescribePartitions(table, false)) {
      AddRowOf(
          name,
          {Value::Text(record.name), Value::Integer(++position),
           key.empty() ? Value() : Value::Text(key), key.empty() ? Value() : Value::Text(values),
           Value::Integer(totals.rows_live), Value::Integer(totals.bytes)},
          listing);
    }
  };
  ForEachTableAndView(call, add_partitions, kSkip);
  return SourceOfListing(call.function, listing);
}

}  // namespace stele
