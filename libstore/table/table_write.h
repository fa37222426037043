#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "libstore/table/stored_table.h"
#include "libstore/table/tablet_write.h"
#include "libstore/table/transaction.h"

namespace stele {

// One transaction's rows for one table: it routes them to their tablets' buffers, and flushes those
// under the memory budget. The steps after Append are taken by one thread, in the order below.
class TableWrite final : public TableWriter {
 public:
  // `draft` holds the table as `table_id`. `base` is the table as the transaction sees it before
  // this write, and is null for one that the transaction creates and has not written yet.
  TableWrite(Database& database, PendingFiles& files, const CatalogState& draft, uint64_t table_id,
             TableName name, const StoredTable* base, const WriteOptions& options);

  using TableWriter::Append;
  void Append(uint64_t position, const Batch& input, const RowChanges& changes) override;

  // Does all the work that needs no lock.
  void Finish();
  // REQUIRES: the table's lock is held, and `latest` was read under it.
  void Rebase(const StoredTable& latest);
  // Throws Error(kConflict) if the table's definition is no longer the one that it assumed.
  void Publish(CatalogEdit& edit, uint64_t table_id) const;
  // Instead of finishing.
  void Discard();

  const TableName& name() const { return name_; }
  bool is_new_table() const { return base_ == nullptr; }
  // Whether no row is left to store.
  bool empty() const;
  uint64_t rows_written() const { return rows_written_; }
  uint64_t rows_superseded() const;

 private:
  struct Bucket {
    explicit Bucket(const WriteContext& context) : write(context) {}
    WriteBuffer buffer;
    TabletWrite write;
  };

  void Distribute(InputPlace place, const Batch& rows);
  void AddToOneBucket(InputPlace place, const Batch& rows, uint32_t bucket);
  void FlushWhileFull();
  bool FlushStretch(uint32_t bucket, const Arrivals& arrivals);
  void ForEachWrittenBucket(const std::function<void(uint32_t, TabletWrite&)>& task);
  const Tablet& BaseTablet(uint32_t bucket) const;

  Database& database_;
  const TableName name_;
  const StoredTable* const base_;
  const TableRecord definition_;
  const PartitionRecord partition_;
  const WriteContext context_;
  const Tablet empty_tablet_;
  const size_t budget_bytes_;
  std::deque<Bucket> buckets_;

  std::atomic<uint64_t> rows_written_{0};
  std::atomic<bool> has_failed_{false};
  // Signed, since one thread may flush rows before the one that added them has counted them.
  std::atomic<int64_t> buffered_bytes_{0};
  std::mutex mutex_;
  std::condition_variable flushed_;
  Arrivals arrivals_;
  size_t flushing_bytes_ = 0;
};

}  // namespace stele
