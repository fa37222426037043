#include "libstore/table/positioned_table.h"

#include <limits>
#include <utility>

namespace stele {

PositionedTable::PositionedTable(std::shared_ptr<const TableSnapshot> table,
                                 std::shared_ptr<const PositionedTable> numbering)
    : table_(std::move(table)), numbering_(std::move(numbering)), schema_(table_->schema()) {
  ColumnSchema& position = schema_.columns.emplace_back();
  position.type = DataType::BigInt();
  position.nullable = false;
  position.hidden = true;
  position_statistics_.rows = table_->live_rows();
  position_statistics_.min = Value::Integer(0);
  position_statistics_.max = Value::Integer(std::numeric_limits<int64_t>::max());
}

const ColumnStatistics& PositionedTable::Statistics(size_t column) const {
  return column + 1 == schema_.columns.size() ? position_statistics_ : table_->Statistics(column);
}

int64_t PositionedTable::FirstPositionOf(const Tablet& tablet, const FileRecord& file) const {
  if (numbering_ != nullptr) return numbering_->FirstPositionOf(tablet, file);
  const std::lock_guard lock(mutex_);
  const auto [number, is_new] = numbers_.try_emplace(&file, static_cast<int64_t>(segments_.size()));
  if (is_new) segments_.push_back({&tablet, &file});
  return number->second << kRowBits;
}

PositionedTable::NumberedSegment PositionedTable::SegmentAt(int64_t position) const {
  const std::lock_guard lock(mutex_);
  return segments_.at(static_cast<size_t>(position >> kRowBits));
}

}  // namespace stele
