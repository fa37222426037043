#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "libstore/table/snapshot.h"
#include "libstore/table/tablet.h"

namespace stele {

class Database;

// The schema's columns as segments know them.
std::vector<SegmentColumn> SegmentColumnsOf(const TableSchema& schema);

// A table in one state of the catalog, whose tablets are read on first use.
class StoredTable final : public TableSnapshot {
 public:
  // `database` and `state` must outlive it.
  StoredTable(Database& database, const CatalogState& state, uint64_t id, TableName name);

  // REQUIRES: `table` came from a Store.
  static const StoredTable& From(const TableSnapshot& table);

  uint64_t id() const override { return id_; }
  const TableName& name() const override { return name_; }
  const TableSchema& schema() const override { return definition_.schema; }
  uint64_t live_rows() const override { return contents_.rows_live; }
  const ColumnStatistics& Statistics(size_t column) const override;
  Batch Get(const Batch& keys) const override;
  TableLayout Layout() const override;

  DataFiles& files() const;
  uint64_t schema_version() const { return definition_.schema_version; }
  const std::vector<PartitionRecord>& partitions() const { return partitions_; }
  const Tablet& TabletOf(const PartitionRecord& partition, uint32_t bucket) const;

 private:
  struct Found;

  std::shared_ptr<const ColumnStatistics> MergeStatistics(uint32_t column_id) const;
  void FindRows(const Tablet& tablet, const Batch& keys, RowSpan requests, Found& found) const;

  Database& database_;
  const CatalogState& state_;
  const uint64_t id_;
  const TableName name_;
  const TableRecord definition_;
  const TableStateRecord contents_;
  const std::vector<PartitionRecord> partitions_;

  mutable std::mutex mutex_;
  mutable std::map<uint64_t, Tablet> tablets_;
  mutable std::map<size_t, std::shared_ptr<const ColumnStatistics>> statistics_;
};

}  // namespace stele
