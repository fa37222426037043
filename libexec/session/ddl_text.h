#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libstore/catalog/table_schema.h"
#include "libstore/table/snapshot.h"

// Stored definitions as the statements that recreate them, without a closing semicolon.
namespace stele {

// With its rollups, if it is given the snapshot that has them.
std::string CreateTableSql(const TableSnapshot& table, const Snapshot* snapshot = nullptr);
// The same statement, laid out and spelled for the tools that parse MySQL's.
std::string MysqlCreateTableSql(const TableSnapshot& table, const Snapshot* snapshot);
std::string MysqlTypeSql(DataType type);
// Begins with a comment when the view's names need another database than `current_database`.
std::string CreateViewSql(const std::string& name, const ViewDefinition& view,
                          std::string_view current_database);
// The same for a materialized view, which CreateTableSql also gives as such.
std::string CreateMaterializedViewSql(const TableSnapshot& view, std::string_view current_database);
// A materialized view's PARTITION BY clause; empty if it has none.
std::string ViewPartitionBySql(TableSchema view);

// "DUPLICATE", "UNIQUE", "PRIMARY" or "AGGREGATE".
std::string KeyModelName(KeyModel model);
// Unquoted; nothing when the default is NULL or there is none.
std::optional<std::string> DefaultText(const ColumnSchema& column);
// Its AUTO_INCREMENT, AS or ON UPDATE clause, of which it has at most one; else empty.
std::string ComputedText(const ColumnSchema& column);

}  // namespace stele
