#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "libstore/table/stored_table.h"

namespace stele {

// A stored table with a last column more, in which a scan gives each row's position: the number of
// its segment, then 32 bits for its place there. Segments get their numbers as scans reach them.
class PositionedTable final : public TableSnapshot {
 public:
  struct NumberedSegment {
    const Tablet* tablet;
    const FileRecord* file;
  };

  // With `numbering`, `table` is some partitions of that one's table, and gives the same positions.
  explicit PositionedTable(std::shared_ptr<const TableSnapshot> table,
                           std::shared_ptr<const PositionedTable> numbering = nullptr);

  uint64_t id() const override { return table_->id(); }
  const TableName& name() const override { return table_->name(); }
  const TableSchema& schema() const override { return schema_; }
  uint64_t live_rows() const override { return table_->live_rows(); }
  const ColumnStatistics& Statistics(size_t column) const override;
  // Without the positions.
  Batch Get(const Batch& keys) const override { return table_->Get(keys); }
  TableLayout Layout() const override { return table_->Layout(); }

  const StoredTable& stored() const { return StoredTable::From(*table_); }
  // REQUIRES: both belong to stored().
  int64_t FirstPositionOf(const Tablet& tablet, const FileRecord& file) const;
  NumberedSegment SegmentAt(int64_t position) const;
  static bool InOneSegment(int64_t a, int64_t b) { return a >> kRowBits == b >> kRowBits; }
  static uint32_t RowAt(int64_t position) { return static_cast<uint32_t>(position); }

 private:
  static constexpr int kRowBits = 32;

  const std::shared_ptr<const TableSnapshot> table_;
  const std::shared_ptr<const PositionedTable> numbering_;
  TableSchema schema_;
  ColumnStatistics position_statistics_;

  mutable std::mutex mutex_;
  mutable std::vector<NumberedSegment> segments_;
  mutable std::unordered_map<const FileRecord*, int64_t> numbers_;
};

}  // namespace stele
