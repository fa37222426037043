// SHOW and DESCRIBE, under Doris's column names.
#include <algorithm>

#include "libexec/expr/make_expr.h"
#include "libexec/formats/result_table.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/session/colocation_statements.h"
#include "libexec/session/ddl_text.h"
#include "libexec/session/index_statements.h"
#include "libexec/session/partition_statements.h"
#include "libexec/session/planning.h"
#include "libexec/session/statements.h"
#include "libexec/session/table_functions.h"
#include "libexec/session/view_listings.h"
#include "libstore/base/names.h"
#include "libstore/catalog/aggregation_names.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

enum class LetterCase { kMatters, kIgnored };

bool IsSelected(const ast::Show& show, const std::string& name, LetterCase letter_case) {
  if (!show.like) return true;
  if (letter_case == LetterCase::kMatters) return IsNameLike(name, *show.like);
  return IsNameLike(ToLower(name), ToLower(*show.like));
}

ResultTable ShowDatabases(const ast::Show& show, const StatementContext& context) {
  ResultTable result({TextColumn("Database")});
  for (const std::string& name : context.scope.snapshot()->ListDatabases()) {
    if (CallerMaySee(name) && IsSelected(show, name, LetterCase::kMatters))
      result.AddRow({Value::Text(name)});
  }
  return result;
}

std::string TypeOfListed(const TableListing& table) {
  if (table.is_materialized) return "MATERIALIZED VIEW";
  return table.is_view ? "VIEW" : "BASE TABLE";
}

ResultTable ShowTables(const ast::Show& show, const StatementContext& context) {
  const std::string database = ResolveName(show.object, context.scope).database;
  std::vector<ResultColumn> columns{TextColumn(fmt::format("Tables_in_{}", database))};
  if (show.full) columns.push_back(TextColumn("Table_type"));
  ResultTable result(columns);
  const auto add = [&](const std::string& name, const std::string& type, LetterCase letter_case) {
    if (!IsSelected(show, name, letter_case)) return;
    std::vector<Value> row{Value::Text(name)};
    if (show.full) row.push_back(Value::Text(type));
    result.AddRow(row);
  };
  if (IsInformationSchema(database)) {
    for (const std::string& name : InformationSchemaTables()) {
      add(name, "SYSTEM VIEW", LetterCase::kIgnored);
    }
    return result;
  }
  for (const TableListing& table : context.scope.snapshot()->ListTables(database)) {
    if (show.kind == ast::Show::Kind::kViews && !table.is_view) continue;
    add(table.name, TypeOfListed(table), LetterCase::kMatters);
  }
  return result;
}

ResultTable ShowCreateDatabase(const ast::Show& show, const StatementContext& context) {
  const std::string& name = show.object.database;
  WithPlace(context.text, show.object.offset, [&] {
    RefuseInformationSchema(name);
    context.scope.snapshot()->ListTables(name);  // Refuses a missing one.
  });
  ResultTable result({TextColumn("Database"), TextColumn("Create Database")});
  // The default database is always there.
  const std::string_view condition = name == kDefaultDatabase ? "IF NOT EXISTS " : "";
  result.AddRow({Value::Text(name),
                 Value::Text(fmt::format("CREATE DATABASE {}{}", condition, QuoteName(name)))});
  return result;
}

// A view is described as a table with no key.
TableSchema SchemaOf(const ast::ObjectName& object, const StatementContext& context) {
  const std::shared_ptr<const Snapshot> snapshot = context.scope.snapshot();
  if (const auto table = snapshot->FindTable(ResolveName(object, context.scope))) {
    return table->schema();
  }
  BindContext scope = context.scope;
  scope.snapshot = [&snapshot] { return snapshot; };
  const BoundQuery query = BindWholeTable(context.text, object, scope);
  TableSchema schema;
  schema.columns.resize(query.names.size());
  for (size_t i = 0; i < query.names.size(); ++i) {
    schema.columns[i].name = query.names[i];
    schema.columns[i].type = query.types[i];
  }
  return schema;
}

ResultTable ShowColumns(const ast::Show& show, const StatementContext& context) {
  std::vector<ResultColumn> columns{TextColumn("Field"),   TextColumn("Type"),
                                    TextColumn("Null"),    TextColumn("Key"),
                                    TextColumn("Default"), TextColumn("Extra")};
  if (show.full) columns.push_back(TextColumn("Comment"));
  ResultTable result(columns);
  const TableSchema schema = SchemaOf(show.object, context);
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const ColumnSchema& column = schema.columns[i];
    if (!IsSelected(show, column.name, LetterCase::kIgnored)) continue;
    if (column.hidden && !context.scope.IsOn("show_hidden_columns")) continue;
    const bool is_key = std::find(schema.key.begin(), schema.key.end(), i) != schema.key.end();
    const std::optional<std::string> default_text = DefaultText(column);
    std::string extra(schema.sequence_column == i ? "SEQUENCE"
                                                  : AggregationName(column.aggregation));
    if (const std::string text = ComputedText(column); !text.empty()) {
      extra += (extra.empty() ? "" : " ") + text;
    }
    std::vector<Value> row{
        Value::Text(column.name),
        Value::Text(WantsMysqlSpellings() ? MysqlTypeSql(column.type) : ToString(column.type)),
        Value::Text(column.nullable ? "YES" : "NO"),
        Value::Text(is_key ? "true" : "false"),
        default_text ? Value::Text(*default_text) : Value(),
        Value::Text(extra)};
    if (show.full) row.push_back(Value::Text(column.comment));
    result.AddRow(row);
  }
  return result;
}

std::shared_ptr<const TableSnapshot> GetTable(const Snapshot& snapshot, const ast::ObjectName& name,
                                              const StatementContext& context) {
  return WithPlace(context.text, name.offset, [&] {
    const TableName table = ResolveName(name, context.scope);
    if (snapshot.FindTable(table) == nullptr) RefuseInformationSchema(table.database);
    return snapshot.GetTable(table);
  });
}

// SHOW CREATE TABLE takes a view too, as in MySQL.
ResultTable ShowCreate(const ast::Show& show, const StatementContext& context) {
  const TableName name = ResolveName(show.object, context.scope);
  const std::shared_ptr<const Snapshot> snapshot = context.scope.snapshot();
  if (const std::optional<ViewDefinition> view = snapshot->FindView(name)) {
    ResultTable result({TextColumn("View"), TextColumn("Create View")});
    result.AddRow({Value::Text(name.table),
                   Value::Text(CreateViewSql(name.table, *view, context.scope.database))});
    return result;
  }
  const auto table = GetTable(*snapshot, show.object, context);
  if (show.kind == ast::Show::Kind::kCreateView) {
    FailAt(context.text, show.object.offset, ErrorCode::kInvalid,
           fmt::format("{} is a {}", QuoteForMessage(name.ToString()),
                       table->schema().materialization
                           ? "materialized view; use SHOW CREATE MATERIALIZED VIEW"
                           : "table; use SHOW CREATE TABLE"));
  }
  ResultTable result({TextColumn("Table"), TextColumn("Create Table")});
  const auto sql_of = WantsMysqlSpellings() ? MysqlCreateTableSql : CreateTableSql;
  result.AddRow({Value::Text(name.table), Value::Text(sql_of(*table, snapshot.get()))});
  return result;
}

ResultTable ShowVariables(const ast::Show& show, const StatementContext& context) {
  ResultTable result({TextColumn("Variable_name"), TextColumn("Value")});
  for (const auto& [name, setting] : context.scope.variables) {
    if (!IsSelected(show, name, LetterCase::kIgnored)) continue;
    result.AddRow({Value::Text(name), Value::Text(ToText(setting.value, setting.type))});
  }
  return result;
}

ResultTable ShowTablets(const ast::Show& show, const StatementContext& context) {
  ResultTable result({CountColumn("TabletId"), TextColumn("PartitionName"), CountColumn("Bucket"),
                      CountColumn("Version"), CountColumn("LocalDataSize"), CountColumn("RowCount"),
                      CountColumn("VersionCount")});
  const TableLayout layout = GetTable(*context.scope.snapshot(), show.object, context)->Layout();
  for (const TabletInfo& tablet : layout.tablets) {
    result.AddRow({Value::Integer(tablet.tablet_id), Value::Text(tablet.partition),
                   Value::Integer(tablet.bucket), Value::Integer(tablet.version),
                   Value::Integer(tablet.bytes), Value::Integer(tablet.rows_live),
                   Value::Integer(tablet.rowsets.size())});
  }
  return result;
}

ResultTable Show(const ast::Show& show, const StatementContext& context) {
  using Kind = ast::Show::Kind;
  switch (show.kind) {
    case Kind::kDatabases:
      return ShowDatabases(show, context);
    case Kind::kTables:
    case Kind::kViews:
      return ShowTables(show, context);
    case Kind::kColumns:
      return ShowColumns(show, context);
    case Kind::kCreateDatabase:
      return ShowCreateDatabase(show, context);
    case Kind::kCreateTable:
    case Kind::kCreateView:
      return ShowCreate(show, context);
    case Kind::kColocationGroups:
      return ShowColocationGroups(*context.scope.snapshot());
    case Kind::kVariables:
      return ShowVariables(show, context);
    case Kind::kPartitions:
    case Kind::kTemporaryPartitions: {
      const BindContext scope = WithOneSnapshot(context.scope);
      return ShowPartitions(*GetTable(*scope.snapshot(), show.object, context),
                            show.kind == Kind::kTemporaryPartitions, scope);
    }
    case Kind::kIndexes:
      return ShowIndexes(*GetTable(*context.scope.snapshot(), show.object, context));
    case Kind::kTablets:
      break;
  }
  return ShowTablets(show, context);
}

}  // namespace

bool IsNameLike(const std::string& name, const std::string& pattern) {
  const auto constant = [](const std::string& text) {
    return MakeConstant(Value::Text(text), DataType::String());
  };
  return MakeCall("like", {constant(name), constant(pattern)})->value == Value::Integer(1);
}

StatementResult Execute(const ast::Show& show, const StatementContext& context) {
  return {.returned_rows = true, .rows = Show(show, context).WriteTo(context.results)};
}

}  // namespace stele
