#include "libstore/table/write_step.h"

#include <algorithm>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/column_builder.h"

namespace stele {
namespace {

constexpr uint64_t kMaxRememberedKeys = 1'000'000;

bool AreEqual(const Batch& a, const Batch& b) {
  if (a.rows != b.rows) return false;
  for (size_t c = 0; c < a.columns.size(); ++c) {
    for (size_t row = 0; row < a.rows; ++row) {
      if (!(a.columns[c].ValueAt(row) == b.columns[c].ValueAt(row))) return false;
    }
  }
  return true;
}

}  // namespace

void FailRowsChanged(const TableName& table) {
  Fail(ErrorCode::kConflict,
       "another writer changed rows of table {} that this transaction also changes; try again",
       QuoteForMessage(table.ToString()));
}

WriteStep::WriteStep(Database& database, PendingFiles& files, const CatalogState& draft,
                     uint64_t table_id, const TableName& name, const StoredTable* base,
                     const WriteOptions& options)
    : base_(base),
      options_(options),
      write_(database, files, draft, table_id, name, base, options) {}

void WriteStep::Append(uint64_t position, const Batch& rows, const RowChanges& changes) {
  write_.Append(first_position_ + position, rows, changes);
  ++appended_;
  if (options_.basis == WriteOptions::Basis::kSameKeys && base_ != nullptr) RememberKeys(rows);
}

void WriteStep::RememberKeys(const Batch& rows) {
  if (rows.rows == 0) return;
  Batch keys{{}, rows.rows};
  for (const size_t c : base_->schema().key) {
    ColumnBuilder copy(rows.columns[c].physical());
    copy.Append(rows.columns[c]);
    keys.columns.push_back(copy.Finish());
  }
  const std::lock_guard lock(mutex_);
  key_count_ += rows.rows;
  keys_.push_back(std::move(keys));
  if (key_count_ > kMaxRememberedKeys) keys_.clear();
}

bool WriteStep::can_continue() const {
  return options_.replace == WriteOptions::Replace::kNothing &&
         options_.basis == WriteOptions::Basis::kNothing;
}

void WriteStep::Rebase(const StoredTable& latest, const std::function<bool()>& others_wrote) {
  if (options_.basis != WriteOptions::Basis::kNothing && others_wrote() && !HasSameRows(latest)) {
    FailRowsChanged(latest.name());
  }
  write_.Rebase(latest);
}

bool WriteStep::HasSameRows(const StoredTable& latest) const {
  if (keys_.empty() || latest.schema_version() != base_->schema_version()) return false;
  // Rows that others wrote again with the same values count as unchanged: the outcome is that of
  // their commit followed by this one.
  return std::ranges::all_of(keys_, [&](const Batch& keys) {
    ThrowIfCancelled();
    return AreEqual(base_->Get(keys), latest.Get(keys));
  });
}

void WriteStep::Count(CommitResult& result) const {
  result.rows_written += write_.rows_written();
  result.rows_superseded += write_.rows_superseded();
}

}  // namespace stele
