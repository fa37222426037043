#include "libexec/load/partition_check.h"

#include <utility>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

constexpr size_t kRecentReasons = 16'384;

}  // namespace

PartitionCheck::PartitionCheck(std::shared_ptr<const TableSnapshot> table, int64_t now_micros,
                               WriteOptions options)
    : table_(std::move(table)),
      schema_(table_->schema()),
      options_(std::move(options)),
      router_(schema_,
              [this](const std::string& key) {
                std::string reason;
                return Resolve(key, reason);
              }),
      targets_(&StoredTable::From(*table_).state(), StoredTable::From(*table_).state(),
               table_->id(), table_->name(), table_->schema(), options_, now_micros) {
  schema_.bucket_columns.clear();
}

std::optional<PartitionRecord> PartitionCheck::Resolve(const std::string& key,
                                                       std::string& reason) {
  const std::lock_guard lock(mutex_);
  auto known = recent_reasons_.find(key);
  if (known == recent_reasons_.end()) {
    try {
      return targets_.Resolve(key);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kBadInput) throw;
      if (recent_reasons_.size() == kRecentReasons) recent_reasons_.clear();
      known = recent_reasons_.emplace(key, error.what()).first;
    }
  }
  reason = known->second;
  return std::nullopt;
}

void PartitionCheck::RejectUnplaced(PendingRows& pending) {
  const Batch& rows = pending.rows;
  if (rows.rows == 0) return;
  const RowsByTablet routed = router_.Route(
      [&](size_t column) -> const Column& { return rows.columns[column]; }, rows.rows, 0);
  size_t placed = 0;
  for (const RowsByTablet::Group& group : routed.groups) placed += group.rows.size();
  if (placed == rows.rows) return;

  std::vector<bool> is_placed(rows.rows);
  for (const RowsByTablet::Group& group : routed.groups) {
    for (const uint32_t row : group.rows) is_placed[row] = true;
  }
  std::vector<PendingRows::Rejection> unplaced;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (is_placed[row]) continue;
    std::string key;
    for (const size_t c : schema_.partitioning.columns) {
      AppendKeyValue(rows.columns[c].ValueAt(row), key);
    }
    std::string reason;
    if (!Resolve(key, reason)) unplaced.push_back({row, std::move(reason)});
  }
  pending.Reject(std::move(unplaced));
}

}  // namespace stele
