// The tables of information_schema that MySQL's drivers ask for, besides those of the catalog.
#include <algorithm>
#include <string_view>
#include <utility>

#include "libexec/plan/binder/caller.h"
#include "libexec/session/table_functions.h"
#include "libstore/table/all_tables.h"

namespace stele {
namespace {

constexpr std::string_view kKeyName = "PRIMARY";

// What Stele has none of.
constexpr std::pair<std::string_view, std::string_view> kEmptyTables[] = {
    {"column_privileges",
     "GRANTEE TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME PRIVILEGE_TYPE IS_GRANTABLE"},
    {"events", "EVENT_CATALOG EVENT_SCHEMA EVENT_NAME DEFINER EVENT_DEFINITION EVENT_TYPE STATUS"},
    {"parameters", ("SPECIFIC_CATALOG SPECIFIC_SCHEMA SPECIFIC_NAME #ORDINAL_POSITION "
                    "PARAMETER_MODE PARAMETER_NAME DATA_TYPE "
                    "#CHARACTER_MAXIMUM_LENGTH #CHARACTER_OCTET_LENGTH #NUMERIC_PRECISION "
                    "#NUMERIC_SCALE #DATETIME_PRECISION "
                    "CHARACTER_SET_NAME COLLATION_NAME DTD_IDENTIFIER ROUTINE_TYPE")},
    {"referential_constraints",
     ("CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME UNIQUE_CONSTRAINT_CATALOG "
      "UNIQUE_CONSTRAINT_SCHEMA UNIQUE_CONSTRAINT_NAME MATCH_OPTION UPDATE_RULE DELETE_RULE "
      "TABLE_NAME REFERENCED_TABLE_NAME")},
    {"routines",
     ("SPECIFIC_NAME ROUTINE_CATALOG ROUTINE_SCHEMA ROUTINE_NAME ROUTINE_TYPE DATA_TYPE "
      "DTD_IDENTIFIER ROUTINE_BODY ROUTINE_DEFINITION IS_DETERMINISTIC ROUTINE_COMMENT DEFINER")},
    {"table_privileges",
     "GRANTEE TABLE_CATALOG TABLE_SCHEMA TABLE_NAME PRIVILEGE_TYPE IS_GRANTABLE"},
    {"triggers",
     ("TRIGGER_CATALOG TRIGGER_SCHEMA TRIGGER_NAME EVENT_MANIPULATION EVENT_OBJECT_SCHEMA "
      "EVENT_OBJECT_TABLE ACTION_STATEMENT ACTION_TIMING")},
};

// A name that begins with # is a number's.
ResultTable ListingOf(std::string_view names) {
  std::vector<ResultColumn> columns;
  while (!names.empty()) {
    const std::string name(names.substr(0, names.find(' ')));
    columns.push_back(name[0] == '#' ? CountColumn(name.substr(1)) : TextColumn(name));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return ResultTable(std::move(columns));
}

Value TextValue(std::string_view text) { return Value::Text(std::string(text)); }

// The key of a keyed table is what MySQL calls a primary key.
template <typename Visit>
void ForEachKeyColumn(const SourceCall& call, Visit visit) {
  for (const auto& table : AllTables(*call.snapshot())) {
    const TableSchema& schema = table->schema();
    if (!schema.is_keyed() || schema.materialization || !CallerMaySee(table->name().database)) {
      continue;
    }
    for (size_t i = 0; i < schema.key.size(); ++i) {
      visit(TextValue(table->name().database), TextValue(table->name().table),
            schema.columns[schema.key[i]], i + 1);
    }
  }
}

}  // namespace

std::shared_ptr<const RowSource> OpenEmptyTable(const SourceCall& call) {
  const std::string_view name = std::string_view(call.function).substr(call.function.find('.') + 1);
  const auto* const table =
      std::ranges::find(kEmptyTables, name, [](const auto& entry) { return entry.first; });
  ResultTable listing = ListingOf(table->second);
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenKeyStatistics(const SourceCall& call) {
  ResultTable listing = ListingOf(
      "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME #NON_UNIQUE INDEX_SCHEMA INDEX_NAME #SEQ_IN_INDEX "
      "COLUMN_NAME COLLATION #CARDINALITY #SUB_PART NULLABLE INDEX_TYPE COMMENT INDEX_COMMENT");
  ForEachKeyColumn(call, [&](const Value& database, const Value& table, const ColumnSchema& column,
                             size_t position) {
    listing.AddRow({TextValue(kCatalogName), database, table, Value::Integer(0), database,
                    TextValue(kKeyName), Value::Integer(position), TextValue(column.name),
                    TextValue("A"), Value(), Value(), TextValue(column.nullable ? "YES" : ""),
                    TextValue("KEY"), TextValue(""), TextValue("")});
  });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenKeyColumnUsage(const SourceCall& call) {
  ResultTable listing = ListingOf(
      "CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME TABLE_CATALOG TABLE_SCHEMA TABLE_NAME "
      "COLUMN_NAME #ORDINAL_POSITION #POSITION_IN_UNIQUE_CONSTRAINT REFERENCED_TABLE_SCHEMA "
      "REFERENCED_TABLE_NAME REFERENCED_COLUMN_NAME");
  ForEachKeyColumn(call, [&](const Value& database, const Value& table, const ColumnSchema& column,
                             size_t position) {
    listing.AddRow({TextValue(kCatalogName), database, TextValue(kKeyName), TextValue(kCatalogName),
                    database, table, TextValue(column.name), Value::Integer(position), Value(),
                    Value(), Value(), Value()});
  });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenTableConstraints(const SourceCall& call) {
  ResultTable listing = ListingOf(
      "CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME TABLE_SCHEMA TABLE_NAME "
      "CONSTRAINT_TYPE");
  ForEachKeyColumn(
      call, [&](const Value& database, const Value& table, const ColumnSchema&, size_t position) {
        if (position != 1) return;
        listing.AddRow({TextValue(kCatalogName), database, TextValue(kKeyName), database, table,
                        TextValue("PRIMARY KEY")});
      });
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenCharacterSets(const SourceCall& call) {
  ResultTable listing = ListingOf("CHARACTER_SET_NAME DEFAULT_COLLATE_NAME DESCRIPTION #MAXLEN");
  listing.AddRow(
      {TextValue(kCharacterSet), TextValue(kCollation), TextValue("UTF-8"), Value::Integer(4)});
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenCollations(const SourceCall& call) {
  ResultTable listing =
      ListingOf("COLLATION_NAME CHARACTER_SET_NAME #ID IS_DEFAULT IS_COMPILED #SORTLEN");
  listing.AddRow({TextValue(kCollation), TextValue(kCharacterSet), Value::Integer(kCollationId),
                  TextValue("Yes"), TextValue("Yes"), Value::Integer(1)});
  return SourceOfListing(call.function, listing);
}

std::shared_ptr<const RowSource> OpenEngines(const SourceCall& call) {
  ResultTable listing = ListingOf("ENGINE SUPPORT COMMENT TRANSACTIONS XA SAVEPOINTS");
  listing.AddRow({TextValue(kEngine), TextValue("DEFAULT"), TextValue("Columnar tablets"),
                  TextValue("YES"), TextValue("NO"), TextValue("NO")});
  return SourceOfListing(call.function, listing);
}

}  // namespace stele
