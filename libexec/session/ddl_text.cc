#include "libexec/session/ddl_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "libexec/session/index_statements.h"
#include "libexec/sql/token_stream.h"
#include "libexec/sql/view_parser.h"
#include "libexec/views/synchronous.h"
#include "libexec/views/view_query.h"
#include "libstore/base/names.h"
#include "libstore/catalog/aggregation_names.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/periods.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/value_text.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

constexpr std::string_view kSequenceProperty = "function_column.sequence_col";

std::string NameList(const std::vector<std::string>& names, std::string_view separator = ", ") {
  std::string list;
  for (const std::string& name : names)
    list += fmt::format("{}{}", list.empty() ? "" : separator, QuoteName(name));
  return fmt::format("({})", list);
}

std::string ColumnList(const TableSchema& schema, const std::vector<size_t>& positions,
                       std::string_view separator = ", ") {
  std::vector<std::string> names;
  for (const size_t position : positions) names.push_back(schema.columns[position].name);
  return NameList(names, separator);
}

std::string CurrentTimestampSql(const ColumnSchema& column) {
  if (column.type.scale == 0) return "CURRENT_TIMESTAMP";
  return fmt::format("CURRENT_TIMESTAMP({})", column.type.scale);
}

std::string AggregationSql(const ColumnSchema& column) {
  if (column.aggregation == Aggregation::kNone) return "";
  return fmt::format(" {}", AggregationName(column.aggregation));
}

std::string ColumnOptionsSql(const ColumnSchema& column) {
  std::string sql = column.nullable ? " NULL" : " NOT NULL";
  if (const std::optional<std::string> text = DefaultText(column)) {
    sql += fmt::format(" DEFAULT {}",
                       column.default_kind == DefaultKind::kValue && !column.type.is_set()
                           ? QuoteText(*text)
                           : *text);
  }
  if (const std::string text = ComputedText(column); !text.empty()) sql += " " + text;
  if (!column.comment.empty()) sql += fmt::format(" COMMENT {}", QuoteText(column.comment));
  return sql;
}

std::string ColumnSql(const ColumnSchema& column) {
  return fmt::format("{} {}{}{}", QuoteName(column.name), ToString(column.type),
                     AggregationSql(column), ColumnOptionsSql(column));
}

// What MySQL does not have comes last, where its tools ignore it.
std::string MysqlColumnSql(ColumnSchema column) {
  std::string rest = AggregationSql(column);
  if (column.auto_increment_start.value_or(1) != 1) {
    rest += fmt::format(" AUTO_INCREMENT ({})", *column.auto_increment_start);
    column.auto_increment_start.reset();
  }
  return fmt::format("{} {}{}{}", QuoteName(column.name), MysqlTypeSql(column.type),
                     ColumnOptionsSql(column), rest);
}

// Puts all but the partitions on one line.
std::string JoinLines(const std::string& sql) {
  const StatementText text{sql};
  std::string joined;
  for (TokenStream in(text); in.kind() != TokenKind::kEnd;) {
    const size_t end = joined.empty() ? 0 : in.taken_end();
    const std::string_view gap = std::string_view(sql).substr(end, in.offset() - end);
    joined += gap.empty() || (gap == "\n  " && in.At("PARTITION")) ? gap : " ";
    joined += in.Take();
  }
  return joined;
}

std::string PartitionBySql(const TableSchema& schema) {
  const Partitioning& by = schema.partitioning;
  std::string columns = ColumnList(schema, by.columns);
  if (by.unit != PeriodUnit::kNone) {
    const std::string column = QuoteName(schema.columns[by.columns[0]].name);
    const std::string_view unit = PeriodUnitName(by.unit);
    if (by.step != 1) {
      columns = fmt::format("time_slice({}, INTERVAL {} {})", column, by.step, unit);
    } else if (by.doris_names) {
      columns = fmt::format("date_trunc({}, '{}')", column, ToLower(unit));
    } else {
      columns = fmt::format("date_trunc('{}', {})", ToLower(unit), column);
    }
    if (by.doris_names) columns = fmt::format("({})", columns);
  }
  if (by.automatic && !by.doris_names) return fmt::format("PARTITION BY {}", columns);
  return fmt::format("{}PARTITION BY {} {}", by.automatic ? "AUTO " : "",
                     by.kind == Partitioning::Kind::kList ? "LIST" : "RANGE", columns);
}

std::string PartitionsSql(const TableSnapshot& table) {
  const TableSchema& schema = table.schema();
  const std::vector<DataType> types = PartitionTypes(schema);
  std::string list;
  for (const PartitionRecord& partition : PartitionsOf(table)) {
    list += fmt::format("{}\n  PARTITION {} VALUES {}", list.empty() ? "" : ",",
                        QuoteName(partition.name), BoundsSql(partition.bounds, types));
    if (partition.buckets != schema.buckets) list += fmt::format(" BUCKETS {}", partition.buckets);
  }
  return fmt::format("\n{} ({}{})", PartitionBySql(schema), list, list.empty() ? "" : "\n");
}

std::string PropertiesSql(const TableSchema& schema) {
  auto properties = schema.properties;
  const auto names_sequence = [](const auto& property) {
    return EqualsIgnoreCase(property.first, kSequenceProperty);
  };
  // A table that was made through the library has a sequence column without the property.
  if (schema.sequence_column && !schema.columns[*schema.sequence_column].hidden &&
      std::none_of(properties.begin(), properties.end(), names_sequence)) {
    properties.emplace_back(kSequenceProperty, schema.columns[*schema.sequence_column].name);
  }
  std::string list;
  for (const auto& [name, value] : properties) {
    list +=
        fmt::format("{}\n  {} = {}", list.empty() ? "" : ",", QuoteText(name), QuoteText(value));
  }
  return list.empty() ? "" : fmt::format("\nPROPERTIES ({}\n)", list);
}

std::string DistributionSql(const TableSchema& schema) {
  const std::string distribution =
      schema.bucket_columns.empty()
          ? "RANDOM"
          : fmt::format("HASH {}", ColumnList(schema, schema.bucket_columns));
  return fmt::format("\nDISTRIBUTED BY {} BUCKETS {}", distribution, schema.buckets);
}

std::string RollupsSql(const Snapshot& snapshot, const TableName& table) {
  std::string list;
  for (const auto& rollup : RollupsOf(snapshot, table)) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", QuoteName(rollup->name().table),
                        NameList(ViewRecordOf(*rollup).query_names));
  }
  return list.empty() ? "" : fmt::format("\nROLLUP ({})", list);
}

std::string KeySql(const TableSchema& schema) {
  if (schema.key.empty()) return "";
  return fmt::format("\n{} KEY {}", KeyModelName(schema.model), ColumnList(schema, schema.key));
}

// Those after the key.
std::string ClausesSql(const TableSnapshot& table, const Snapshot* snapshot) {
  const TableSchema& schema = table.schema();
  std::string sql;
  if (!schema.comment.empty()) sql += fmt::format("\nCOMMENT {}", QuoteText(schema.comment));
  if (schema.partitioning.kind != Partitioning::Kind::kNone) sql += PartitionsSql(table);
  sql += DistributionSql(schema);
  if (!schema.order_by.empty()) sql += "\nORDER BY " + ColumnList(schema, schema.order_by);
  if (snapshot != nullptr) sql += RollupsSql(*snapshot, table.name());
  return sql + PropertiesSql(schema);
}

std::string DatabaseNote(const ViewDefinition& view, std::string_view current_database) {
  if (view.default_database == current_database) return "";
  return fmt::format("-- Run with {} as the current database.\n",
                     QuoteForMessage(view.default_database));
}

std::string ViewColumnsSql(const TableSchema& schema) {
  std::string list;
  for (size_t c = 0; c < schema.materialization->source.column_names.size(); ++c) {
    const ColumnSchema& column = schema.columns[c];
    list += (c == 0 ? "" : ", ") + QuoteName(column.name);
    if (!column.comment.empty()) list += " COMMENT " + QuoteText(column.comment);
  }
  return list.empty() ? "" : fmt::format(" ({})", list);
}

}  // namespace

std::string KeyModelName(KeyModel model) {
  switch (model) {
    case KeyModel::kUnique:
      return "UNIQUE";
    case KeyModel::kAggregate:
      return "AGGREGATE";
    case KeyModel::kPrimary:
      return "PRIMARY";
    case KeyModel::kDuplicate:
      break;
  }
  return "DUPLICATE";
}

std::string ComputedText(const ColumnSchema& column) {
  if (const auto start = column.auto_increment_start) {
    return start == 1 ? "AUTO_INCREMENT" : fmt::format("AUTO_INCREMENT({})", *start);
  }
  if (!column.generated_as.empty()) return "GENERATED ALWAYS AS " + column.generated_as;
  return column.on_update_current_timestamp ? "ON UPDATE " + CurrentTimestampSql(column) : "";
}

std::optional<std::string> DefaultText(const ColumnSchema& column) {
  switch (column.default_kind) {
    case DefaultKind::kValue:
      if (column.default_value.is_null()) break;
      if (column.type.is_set()) return ToString(column.type) + "_EMPTY";
      return ToText(column.default_value, column.type);
    case DefaultKind::kCurrentTimestamp:
      return CurrentTimestampSql(column);
    case DefaultKind::kCurrentDate:
      return "CURRENT_DATE";
    case DefaultKind::kNone:
      break;
  }
  return std::nullopt;
}

std::string CreateTableSql(const TableSnapshot& table, const Snapshot* snapshot) {
  const TableSchema& schema = table.schema();
  if (schema.materialization && !schema.materialization->is_state) {
    return CreateMaterializedViewSql(table, table.name().database);
  }
  std::string sql = fmt::format("CREATE TABLE {} (", QuoteName(table.name().table));
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    if (schema.columns[i].hidden) continue;
    sql += fmt::format("{}\n  {}", i == 0 ? "" : ",", ColumnSql(schema.columns[i]));
  }
  return sql + IndexClausesSql(schema) + "\n)" + KeySql(schema) + ClausesSql(table, snapshot);
}

std::string MysqlTypeSql(DataType type) {
  return type.id == TypeId::kString ? "text" : ToLower(ToString(type));
}

std::string MysqlCreateTableSql(const TableSnapshot& table, const Snapshot* snapshot) {
  const TableSchema& schema = table.schema();
  if (schema.materialization) return CreateTableSql(table, snapshot);
  std::string sql = fmt::format("CREATE TABLE {} (", QuoteName(table.name().table));
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    if (schema.columns[i].hidden) continue;
    sql += fmt::format("{}\n  {}", i == 0 ? "" : ",", MysqlColumnSql(schema.columns[i]));
  }
  if (schema.is_keyed()) sql += ",\n  PRIMARY KEY " + ColumnList(schema, schema.key, ",");
  const std::string key = schema.model == KeyModel::kPrimary ? "" : KeySql(schema);
  return sql + IndexClausesSql(schema) + "\n) ENGINE=OLAP" +
         JoinLines(key + ClausesSql(table, snapshot));
}

std::string CreateViewSql(const std::string& name, const ViewDefinition& view,
                          std::string_view current_database) {
  std::string sql = DatabaseNote(view, current_database);
  sql += fmt::format("CREATE VIEW {}", QuoteName(name));
  if (!view.column_names.empty()) sql += fmt::format(" {}", NameList(view.column_names));
  if (!view.comment.empty()) sql += fmt::format(" COMMENT {}", QuoteText(view.comment));
  return sql + fmt::format(" AS {}", view.query);
}

std::string ViewPartitionBySql(TableSchema view) {
  view.partitioning.automatic = true;  // A view's clause is written as such a table's.
  return view.partitioning.columns.empty() ? "" : PartitionBySql(view);
}

std::string CreateMaterializedViewSql(const TableSnapshot& view,
                                      std::string_view current_database) {
  const TableSchema& schema = view.schema();
  const Materialization& definition = *schema.materialization;
  const auto are_visible = [&](const std::vector<size_t>& columns) {
    return std::ranges::none_of(columns, [&](size_t c) { return schema.columns[c].hidden; });
  };
  const bool is_asynchronous = definition.trigger != RefreshTrigger::kSynchronous;
  std::string sql = DatabaseNote(definition.source, current_database);
  sql += "CREATE MATERIALIZED VIEW " + QuoteName(view.name().table) + ViewColumnsSql(schema);
  if (is_asynchronous) {
    sql += fmt::format("\nBUILD {} REFRESH {}", definition.deferred ? "DEFERRED" : "IMMEDIATE",
                       RefreshSchemeSql(definition));
  }
  if (!schema.comment.empty()) sql += "\nCOMMENT " + QuoteText(schema.comment);
  if (!schema.partitioning.columns.empty()) sql += "\n" + ViewPartitionBySql(schema);
  if (is_asynchronous && are_visible(schema.bucket_columns)) sql += DistributionSql(schema);
  if (!schema.sort_key().empty() && are_visible(schema.sort_key())) {
    sql += "\nORDER BY " + ColumnList(schema, schema.sort_key());
  }
  return fmt::format("{}{}\nAS {}", sql, PropertiesSql(schema), definition.source.query);
}

}  // namespace stele
