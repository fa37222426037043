#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libstore/catalog/catalog.h"
#include "libstore/catalog/table_schema.h"

// What the catalog holds. A key is a letter for its kind, then names or big-endian numbers. A value
// is a format byte and a CBOR map by field name, in which a missing field has its default: a later
// release adds fields and kinds without rewriting any. A commit writes only the records it changes.
namespace stele {

struct CountersRecord {
  uint64_t next_id = 1;              // Of tables, partitions and tablets; never used twice.
  uint64_t segments_retired_at = 0;  // The last version that retired a segment file.

  static std::string Key() { return "c"; }
};

// The default database has none.
struct DatabaseRecord {
  uint64_t version = 0;  // That created it.

  static std::string Key(std::string_view name);
  static KeyRange All() { return KeyRange::WithPrefix("d"); }
  static std::string NameIn(const std::string& key) { return key.substr(1); }
};

// Tables and views share their names.
struct NameRecord {
  uint64_t table_id = 0;  // 0 for a view.
  ViewDefinition view;

  bool is_view() const { return table_id == 0; }
  static std::string Key(const TableName& name);
  static KeyRange Of(const std::string& database);
  static std::string NameIn(const std::string& key) { return key.substr(key.find('\0') + 1); }
};

// Changes only with the definition.
struct TableRecord {
  TableSchema schema;
  uint64_t schema_version = 0;
  uint32_t next_column_id = 0;

  static std::string Key(uint64_t table_id);
};

// Changes with each write.
struct TableStateRecord {
  uint64_t version = 0;
  uint64_t stamp = 0;  // Random, so it names these contents in any database.
  // These leave out temporary partitions. The last two are kept for partitioned tables alone.
  uint64_t rows_live = 0;
  uint64_t partitions = 0;
  uint64_t tablets = 0;

  static std::string Key(uint64_t table_id);
};

// The rows that belong in a partition, by the keys of partition_key.h.
struct PartitionBounds {
  std::string lower = {};  // RANGE: from this key on, and below `upper`.
  std::string upper = {};
  std::vector<std::string> values = {};  // LIST: these keys, ascending.

  bool operator==(const PartitionBounds&) const = default;
};

// Made and removed only through partitions.h. One that is emptied gets a new id and new tablets.
struct PartitionRecord {
  uint64_t id = 0;
  std::string name;
  uint32_t buckets = 0;
  uint64_t first_tablet_id = 0;  // Bucket b is tablet first_tablet_id + b.
  uint64_t created_version = 0;
  uint64_t data_version = 0;  // Of the last commit that changed its rows.
  uint64_t rows_live = 0;
  bool temporary = false;  // Its rows are not the table's.
  PartitionBounds bounds = {};

  static std::string Key(uint64_t table_id, uint64_t partition_id);
  static KeyRange Of(uint64_t table_id);
};

// Finds a partition of a partitioned table by its name, its upper bound or one of its values.
struct PartitionIndexRecord {
  enum class By : char { kName = 'n', kBound = 'b', kTemporaryBound = 't' };

  uint64_t partition_id = 0;

  static std::string Key(uint64_t table_id, By by, std::string_view entry);
  static KeyRange Of(uint64_t table_id);
};

inline constexpr std::string_view kSegmentSuffix = ".seg";
inline constexpr std::string_view kDeleteFileSuffix = ".del";

// A file in the data folder, with the rows that it holds or deletes.
struct FileRecord {
  std::string name;
  uint64_t bytes = 0;
  uint64_t rows = 0;
  // A segment of deleted keys, with the key and sequence columns alone. Its rows compete with later
  // writes like any others, and no scan, lookup, statistic or count of live rows sees them.
  bool tombstones = false;
};

// The rows of a tablet that the commits from `first_version` to `last_version` deleted.
struct DeleteLayerRecord {
  FileRecord file;
  uint64_t first_version = 0;
  uint64_t last_version = 0;
};

// A tablet that was never written has none.
struct TabletRecord {
  uint64_t version = 0;
  std::vector<DeleteLayerRecord> deletes;  // Oldest first. No row is in two of them.

  static std::string Key(uint64_t table_id, uint64_t tablet_id);
  static KeyRange Of(uint64_t table_id);
  static KeyRange All() { return KeyRange::WithPrefix("b"); }
};

// Never changes.
struct RowsetRecord {
  uint64_t first_version = 0;
  uint64_t last_version = 0;
  int64_t created_micros = 0;
  bool overlapping = false;
  std::vector<FileRecord> segments;  // In input order.

  static std::string Key(uint64_t table_id, uint64_t tablet_id, uint64_t last_version);
  static KeyRange Of(uint64_t table_id, uint64_t tablet_id);
  static KeyRange Of(uint64_t table_id);
  static KeyRange All() { return KeyRange::WithPrefix("w"); }
};

struct StoredLabelRecord {
  std::string fingerprint;
  uint64_t version = 0;
  int64_t expires_micros = 0;

  static std::string Key(uint64_t table_id, std::string_view label);
};

// Lists the labels by the time at which they expire.
struct ExpiryRecord {
  std::string label_key;

  static std::string Key(int64_t expires_micros, const std::string& label_key);
  static KeyRange Until(int64_t micros);
};

// Files that no version from `version` on refers to. Many of them take several parts.
struct RetiredRecord {
  uint64_t version = 0;
  uint64_t table_id = 0;
  std::vector<FileRecord> files;

  static std::string Key(uint64_t version, uint64_t table_id, uint64_t part);
  static KeyRange Of(uint64_t version);
  static KeyRange Of(uint64_t version, uint64_t table_id);
  static KeyRange All() { return KeyRange::WithPrefix("r"); }
};

// For the records above that have a Key(). Decoding throws Error(kCorruption) or kUnsupported.
template <typename Record>
std::string EncodeRecord(const Record& record);
template <typename Record>
Record DecodeRecord(const std::string& bytes);

template <typename Record>
std::optional<Record> FindRecord(const CatalogState& state, const std::string& key) {
  const std::optional<std::string> bytes = state.Get(key);
  if (!bytes) return std::nullopt;
  return DecodeRecord<Record>(*bytes);
}

[[noreturn]] void FailMissingRecord(const std::string& key);

// For a record that another one implies.
template <typename Record>
Record GetRecord(const CatalogState& state, const std::string& key) {
  const std::optional<std::string> bytes = state.Get(key);
  if (!bytes) FailMissingRecord(key);
  return DecodeRecord<Record>(*bytes);
}

template <typename Record>
std::vector<Record> ScanRecords(const CatalogState& state, const KeyRange& range) {
  std::vector<Record> records;
  for (const auto& entry : state.Scan(range, CatalogState::kAll)) {
    records.push_back(DecodeRecord<Record>(entry.second));
  }
  return records;
}

}  // namespace stele
