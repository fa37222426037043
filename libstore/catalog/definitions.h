#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"

// Databases, tables, views and labels, as reads and edits of the catalog's records.
// A name that is missing or taken throws Error(kNotFound) or Error(kAlreadyExists).
namespace stele {

std::vector<std::string> ListDatabases(const CatalogState& state);
void RequireDatabase(const CatalogState& state, const std::string& name);
uint64_t GetTableId(const CatalogState& state, const TableName& name);

// Suggests the nearest of `candidates`.
[[noreturn]] void FailNoSuchDatabase(const std::string& name,
                                     const std::vector<std::string>& candidates);
[[noreturn]] void FailNoSuchTable(const TableName& name,
                                  const std::vector<std::string>& candidates);
[[noreturn]] void FailIsView(const TableName& name);

void CreateDatabase(CatalogEdit& edit, const std::string& name);
void DropDatabase(CatalogEdit& edit, const std::string& name);
// Gives the columns their ids, and returns the table's.
uint64_t CreateTable(CatalogEdit& edit, const TableName& name, TableSchema schema);
// Retires its files. Its labels stay until they expire.
void DropTable(CatalogEdit& edit, const TableName& name);
void CreateView(CatalogEdit& edit, const TableName& name, const ViewDefinition& view, bool replace);
void DropView(CatalogEdit& edit, const TableName& name);

void DeleteRange(CatalogEdit& edit, const KeyRange& range);
// The segments and delete files that these rowsets and tablets refer to.
std::vector<FileRecord> LiveFiles(const CatalogState& state, const KeyRange& rowsets,
                                  const KeyRange& tablets);
// Hands files that the edit stops referring to over to the collector.
void RetireFiles(CatalogEdit& edit, uint64_t table_id, const std::vector<FileRecord>& files);
// Every file that a record refers to, retired ones too. Reads the whole catalog.
std::vector<FileRecord> AllFiles(const CatalogState& state);

// Nothing once it has expired.
std::optional<StoredLabelRecord> FindLabel(const CatalogState& state, uint64_t table_id,
                                           const std::string& label, int64_t now_micros);
// Also removes some expired labels, more than it adds.
void PutLabel(CatalogEdit& edit, uint64_t table_id, const std::string& label,
              const std::string& fingerprint, int64_t now_micros);

}  // namespace stele
