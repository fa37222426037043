#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libstore/catalog/history_records.h"

// Going back to restore points, as edits of the catalog. What is not kept throws Error(kNotFound).
// The edits that bring something back must be the first to change it in their commit.
namespace stele {

// The version of the commit that last changed the table's rows or definition.
uint64_t CurrentVersion(const CatalogState& state, uint64_t table_id);
// The point that has the table as it was at `version`, or nothing if the table still is so.
std::optional<uint64_t> PointForVersion(const CatalogState& state, uint64_t table_id,
                                        const TableName& name, uint64_t version);

// Gives the definition a new version too, so that every write under way conflicts.
void RevertTable(CatalogEdit& edit, const TableName& name, uint64_t version);

// Before DropDatabase: keeps what RecoverDatabase needs beside the tables' points.
void RememberDatabase(CatalogEdit& edit, const std::string& name, int64_t now_micros);

// Each brings back the last one dropped under `name`, as `new_name`.
void RecoverDatabase(CatalogEdit& edit, const std::string& name, const std::string& new_name);
void RecoverTable(CatalogEdit& edit, const TableName& name, const std::string& new_name);
void RecoverPartition(CatalogEdit& edit, const TableName& table, const std::string& name,
                      const std::string& new_name);

}  // namespace stele
