#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/table/store.h"
#include "libstore/table/table_scan.h"
#include "tests/support/temp_directory.h"

// One shape of table, and a plain model of it, for the store's tests.
namespace stele {

inline const TableName kTable{"main", "t"};

struct Row {
  std::optional<int64_t> id;
  std::optional<std::string> tag;  // With `id`, the key.
  std::optional<int64_t> sequence;
  std::string text;

  auto operator<=>(const Row&) const = default;
};
using Rows = std::vector<Row>;

std::ostream& operator<<(std::ostream& out, const Row& row);
std::ostream& operator<<(std::ostream& out, ErrorCode code);

// Hashed on `id`.
TableSchema RowSchema(KeyModel model, uint32_t buckets, bool has_sequence);
Batch ToBatch(const Rows& rows);
Rows FromBatch(const Batch& batch);
// Ids from `first` on, all with the same text.
Rows NumberedRows(int64_t first, int64_t count, const std::string& text);

void Change(Store& store, const std::function<void(Transaction&)>& change);
void CreateTable(Store& store, const TableSchema& schema, const TableName& name = kTable);
// Appended and not yet committed.
std::unique_ptr<Transaction> BeginWrite(Store& store, const Rows& rows,
                                        const TableName& name = kTable);
CommitResult Upsert(Store& store, const Rows& rows, const TableName& name = kTable);

// Sorted.
Rows ScanRows(const std::shared_ptr<const TableSnapshot>& table, ScanSpec spec = {});
Rows ScanRows(Store& store, const TableName& name = kTable);

// The names in a folder, and its files' total size.
std::set<std::string> FilesIn(const std::string& folder);
uint64_t BytesIn(const std::string& folder);
// Whether the data folder holds just what the tables need, and no writer has left its mark.
bool HasNoLeftovers(Store& store);

// The error that `action` throws; kInternal with the text "no error" if none.
Error ErrorOf(const std::function<void()>& action);
bool Mentions(const Error& error, const std::string& text);

}  // namespace stele
