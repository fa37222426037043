#include "libstore/table/auto_increment.h"

#include <algorithm>
#include <limits>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/auto_increment_record.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/history_records.h"
#include "libstore/table/database.h"
#include "libstore/table/stored_transaction.h"

namespace stele {
namespace {

constexpr uint64_t kEndOfNumbers = uint64_t{std::numeric_limits<int64_t>::max()} + 1;
// A write that needs a second range takes this many times what it has used, so it commits few.
constexpr uint64_t kGrowth = 64;

uint64_t CounterOf(const CatalogState& state, uint64_t table_id) {
  const auto record = FindRecord<AutoIncrementRecord>(state, AutoIncrementRecord::Key(table_id));
  return record ? record->next : 0;
}

void SetCounter(CatalogEdit& edit, uint64_t table_id, uint64_t next) {
  edit.Put(AutoIncrementRecord::Key(table_id), EncodeRecord(AutoIncrementRecord{next}));
}

}  // namespace

AutoIncrement::AutoIncrement(Transaction& transaction, const TableSnapshot& table, size_t column,
                             bool dry_run)
    : transaction_(CatalogTransaction::From(transaction)),
      table_(table.name()),
      table_id_(GetTableId(transaction_.draft(), table_)),
      dry_run_(dry_run) {
  const auto& base = dynamic_cast<const StoredSnapshot&>(*transaction.snapshot());
  // A backup refuses the commit, and must not be changed before that.
  is_shared_ = !dry_run && base.state().Get(TableRecord::Key(table_id_)) &&
               !base.state().Get(BackupListRecord::Key());
  const auto start =
      static_cast<uint64_t>(table.schema().columns[column].auto_increment_start.value());
  counter_ = std::max(start, CounterOf(transaction_.draft(), table_id_));
  // Another writer may yet return numbers below the counter that this version has.
  next_ = is_shared_ ? start : counter_;
  if (!is_shared_) end_ = kEndOfNumbers;
  // Rows that came from another database have no counter.
  if (table.live_rows() > 0 && CounterOf(transaction_.draft(), table_id_) == 0) {
    const Value& highest = table.Statistics(column).max;
    if (!highest.is_null()) SkipPast(highest.int64());
  }
}

Column AutoIncrement::Fill(const Column& values, const Column& deletes) {
  const size_t rows = values.size();
  const int64_t* const given = values.values<int64_t>();
  const int64_t* const deleted = deletes.size() == 0 ? nullptr : deletes.values<int64_t>();
  const auto is_written = [&](size_t row) { return deleted == nullptr || deleted[row] == 0; };
  int64_t highest = -1;
  uint64_t needed = 0;
  for (size_t row = 0; row < rows; ++row) {
    if (!is_written(row)) continue;
    if (values.IsNull(row)) {
      ++needed;
    } else {
      highest = std::max(highest, given[row]);
    }
  }

  const std::lock_guard lock(mutex_);
  SkipPast(highest);
  if (needed == 0) return values;
  Column filled = Column::Allocate(Physical::kInt64, rows);
  int64_t* const numbers = filled.mutable_values<int64_t>();
  uint8_t* const nulls = deleted == nullptr ? nullptr : filled.AllocateNulls();
  for (size_t row = 0; row < rows; ++row) {
    if (values.IsNull(row) && is_written(row)) {
      if (next_ >= end_) Reserve(needed);
      numbers[row] = static_cast<int64_t>(next_++);
      ++given_;
      --needed;
    } else {
      numbers[row] = given[row];
      if (nulls != nullptr) nulls[row] = values.IsNull(row) ? 1 : 0;
    }
  }
  return filled;
}

void AutoIncrement::SkipPast(int64_t value) {
  if (value >= 0) next_ = std::max(next_, static_cast<uint64_t>(value) + 1);
}

void AutoIncrement::Reserve(uint64_t needed) {
  uint64_t first = next_;
  uint64_t count = 0;
  if (is_shared_) {
    transaction_.database().catalog().Commit([&](CatalogEdit& edit) {
      first = std::max(next_, CounterOf(edit, table_id_));
      count = std::min(needed + given_ * kGrowth, kEndOfNumbers - first);
      if (count > 0) SetCounter(edit, table_id_, first + count);
    });
  }
  if (count == 0) {
    Fail(ErrorCode::kLimitExceeded,
         "the AUTO_INCREMENT column of table {} has reached the largest BIGINT; give it a value in "
         "every row",
         QuoteForMessage(table_.ToString()));
  }
  next_ = first;
  counter_ = end_ = first + count;
}

void AutoIncrement::Finish() {
  if (dry_run_) return;
  if (!is_shared_) {
    // The table gets its id from the commit, and its counter with it.
    if (next_ == counter_) return;
    transaction_.Change({}, [table = table_, next = next_](CatalogEdit& edit) {
      SetCounter(edit, GetTableId(edit, table), next);
    });
    return;
  }
  const bool has_unused = next_ < end_;
  if (!has_unused && next_ <= counter_) return;
  transaction_.database().catalog().Commit([&](CatalogEdit& edit) {
    const uint64_t counter = CounterOf(edit, table_id_);
    if (has_unused ? counter == end_ : counter < next_) SetCounter(edit, table_id_, next_);
  });
}

}  // namespace stele
