#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"

// The records of materialized views. A restore adds one number to every id, so a record names
// another table by an offset: that table's id less the view's, modulo 2^64.
namespace stele {

// The rows that one scan of the query read. They are still the same while the scan meets as many
// partitions with rows, and none of those has a data version above `version`.
struct ViewInputRecord {
  uint64_t table_offset = 0;
  uint64_t version = 0;
  uint64_t filled_partitions = 0;
};

// A file outside the database. It counts as unchanged while all of this is.
struct FileIdentity {
  std::string path;  // Absolute.
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  uint64_t inode = 0;

  auto operator<=>(const FileIdentity&) const = default;
};

// A call in the query that reads files, as it was bound when the view was created.
struct ViewSourceRecord {
  std::string call;       // As SQL.
  std::string directory;  // For relative paths.
  std::string columns;    // "`a` BIGINT, `b` STRING"
};

// What one partition of a view was computed from.
struct ViewPartitionRecord {
  uint64_t signature = 0;  // Of what the query meant.
  int64_t refreshed_micros = 0;
  std::vector<ViewInputRecord> inputs = {};
  uint64_t files_digest = 0;  // Of the identities of the files that the query read.

  static std::string Key(uint64_t view_id, const PartitionBounds& bounds);
  static KeyRange Of(uint64_t view_id);
};

// Every materialized view has one, and no other table does.
struct ViewRecord {
  std::vector<std::string> query_names = {};   // What its query called each visible column.
  std::vector<std::string> state_tables = {};  // In the view's database.
  std::vector<uint64_t> linked_offsets = {};   // The tables that have a ViewLinkRecord for it.
  bool inactive = false;
  uint64_t refreshes = 0;  // Commits that refreshed it, by which one notices another.
  // What all of its rows together were computed from, if that is one version of its tables.
  // An incremental refresh starts there.
  std::optional<ViewPartitionRecord> baseline = {};
  std::vector<ViewSourceRecord> sources = {};
  std::vector<FileIdentity> files = {};  // That the last refresh read.
  // All that its query may ever read, if its creator's grants did not cover every database.
  std::vector<std::string> granted_databases = {};

  static std::string Key(uint64_t view_id);
};

// Kept with a table that a view's query scans. A revert may bring one back whose view is gone.
struct ViewLinkRecord {
  std::string database;
  std::string view;
  RefreshTrigger trigger = RefreshTrigger::kManual;
  bool aggregates = false;
  std::vector<uint64_t> table_offsets = {};
  std::vector<uint32_t> column_ids = {};

  static std::string Key(uint64_t table_id, uint64_t view_id);
  static KeyRange Of(uint64_t table_id);
  static uint64_t ViewIdIn(const std::string& key);
};
// Every query reads those of its tables, so they have a form that is quicker to read than CBOR: the
// format, then each field as a 32-bit count and its items, little-endian. More fields may follow.
template <>
std::string EncodeRecord(const ViewLinkRecord& record);
template <>
ViewLinkRecord DecodeRecord(const std::string& bytes);

// The records of all three kinds: every table's, or one's.
KeyRange AllViewRecords();
KeyRange ViewRecordsOf(uint64_t table_id);

// How the name of a table with Materialization::is_state begins.
inline constexpr char kStateTablePrefix[] = "__stele_state_";

}  // namespace stele
