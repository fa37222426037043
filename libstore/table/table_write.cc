#include "libstore/table/table_write.h"

#include <algorithm>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/base/threads.h"
#include "libstore/catalog/definitions.h"
#include "libstore/column/hashing.h"
#include "libstore/table/bucket_hash.h"
#include "libstore/table/change_marks.h"
#include "libstore/table/database.h"
#include "libstore/table/segment_layouts.h"

namespace stele {
namespace {

// A larger batch is taken in parts, so that its columns stay in the cache while they are split.
constexpr size_t kPartRows = 32'768;
// Fewer rows than this are not worth allocations of their own.
constexpr size_t kOwnBlockRows = 256;

// The buffers may be half empty, as much again may be in flushes, and a flush makes copies.
size_t BudgetBytes(const StoreOptions& options) {
  if (options.write_buffer_bytes != 0) return options.write_buffer_bytes;
  return std::min(size_t{256} << 20, MemoryLimit() / 8);
}

PartitionRecord OnlyPartition(const CatalogState& state, uint64_t table_id) {
  const auto partitions = ScanRecords<PartitionRecord>(state, PartitionRecord::Of(table_id));
  Ensure(partitions.size() == 1, "a table has one partition");
  return partitions[0];
}

// A flat column that owns its text.
Column CopyRows(const Column& source, RowSpan rows) {
  if (source.physical() != Physical::kString) {
    return rows.size() == source.size() ? source : source.Gather(rows);
  }
  ColumnBuilder builder(Physical::kString);
  builder.Append(source, rows);
  return builder.Finish();
}

// While a thread waits for its flush's tasks, the pool may hand it an Append, which must not then
// wait for that flush.
thread_local int flushes_on_this_thread = 0;

template <typename Action>
class AtScopeEnd {
 public:
  explicit AtScopeEnd(Action action) : action_(std::move(action)) {}
  AtScopeEnd(const AtScopeEnd&) = delete;
  AtScopeEnd& operator=(const AtScopeEnd&) = delete;
  ~AtScopeEnd() { action_(); }

 private:
  Action action_;
};

}  // namespace

TableWrite::TableWrite(Database& database, PendingFiles& files, const CatalogState& draft,
                       uint64_t table_id, TableName name, const StoredTable* base,
                       const WriteOptions& options)
    : database_(database),
      name_(std::move(name)),
      base_(base),
      definition_(GetRecord<TableRecord>(draft, TableRecord::Key(table_id))),
      partition_(OnlyPartition(draft, table_id)),
      context_{
          definition_.schema,  LayoutOf(definition_.schema), database.data_files(), files, options,
          database.NowMicros()},
      empty_tablet_(database.data_files()),
      budget_bytes_(BudgetBytes(database.options())) {
  for (uint32_t bucket = 0; bucket < partition_.buckets; ++bucket) buckets_.emplace_back(context_);
}

void TableWrite::Append(uint64_t position, const Batch& input, const RowChanges& changes) {
  try {
    Batch rows;
    if (input.rows != 0) {
      rows = AttachChanges(context_.schema, name_, input, changes);
      context_.pending_files.ExpectFiles();
    }
    for (size_t first = 0; first < rows.rows; first += kPartRows) {
      const InputPlace place{position, first / kPartRows};
      const size_t count = std::min(kPartRows, rows.rows - first);
      Distribute(place, count == rows.rows ? rows : rows.Slice(first, count));
    }
    rows_written_ += rows.rows;
    {
      const std::lock_guard lock(mutex_);
      arrivals_.Add(position);
    }
    FlushWhileFull();
  } catch (...) {
    has_failed_ = true;
    throw;
  }
}

void TableWrite::Distribute(InputPlace place, const Batch& rows) {
  const TableSchema& schema = context_.schema;
  const uint32_t buckets = partition_.buckets;
  if (buckets == 1 || schema.bucket_columns.empty()) {
    // Random buckets take turns, starting from one that differs between writes.
    const uint64_t turn = HashValue(static_cast<int64_t>(partition_.data_version)) % buckets;
    AddToOneBucket(place, rows, (turn + place.position + place.part) % buckets);
    return;
  }
  std::vector<Column> bucket_values;
  for (const size_t c : schema.bucket_columns) bucket_values.push_back(rows.columns[c]);
  const RowsByBucket routed(AssignBuckets(schema, bucket_values, buckets), buckets);

  size_t bytes = 0;
  std::vector<std::pair<uint32_t, Batch>> blocks;
  for (uint32_t bucket = 0; bucket < buckets; ++bucket) {
    if (routed[bucket].size() >= kOwnBlockRows) {
      blocks.emplace_back(bucket, Batch{{}, routed[bucket].size()});
      blocks.back().second.columns.reserve(rows.columns.size());
    } else if (!routed[bucket].empty()) {
      bytes += buckets_[bucket].buffer.AddCopy(place, rows, routed[bucket]);
    }
  }
  for (const Column& column : rows.columns) {
    for (auto& [bucket, block] : blocks) block.columns.push_back(CopyRows(column, routed[bucket]));
  }
  for (auto& [bucket, block] : blocks)
    bytes += buckets_[bucket].buffer.Add(place, std::move(block));
  buffered_bytes_ += static_cast<int64_t>(bytes);
}

void TableWrite::AddToOneBucket(InputPlace place, const Batch& rows, uint32_t bucket) {
  WriteBuffer& buffer = buckets_[bucket].buffer;
  const Array<uint32_t> all = AllRows(rows.rows);
  if (rows.rows < kOwnBlockRows) {
    buffered_bytes_ += static_cast<int64_t>(buffer.AddCopy(place, rows, all));
    return;
  }
  Batch block{{}, rows.rows};
  for (const Column& column : rows.columns) block.columns.push_back(CopyRows(column, all));
  buffered_bytes_ += static_cast<int64_t>(buffer.Add(place, std::move(block)));
}

void TableWrite::FlushWhileFull() {
  for (;;) {
    const bool over_budget = std::cmp_greater(buffered_bytes_.load(), budget_bytes_);
    if (!over_budget && rows_written_ < kMaxSegmentRows) return;
    const auto fullest = std::ranges::max_element(buckets_, {}, [&](const Bucket& bucket) {
      return over_budget ? bucket.buffer.bytes() : bucket.buffer.rows();
    });
    if (!over_budget && fullest->buffer.rows() < kMaxSegmentRows) return;

    std::unique_lock lock(mutex_);
    if (flushing_bytes_ > budget_bytes_ && flushes_on_this_thread == 0) {
      flushed_.wait(lock);
      continue;
    }
    const Arrivals arrivals = arrivals_;
    lock.unlock();
    if (!FlushStretch(static_cast<uint32_t>(fullest - buckets_.begin()), arrivals)) return;
  }
}

bool TableWrite::FlushStretch(uint32_t bucket, const Arrivals& arrivals) {
  Stretch stretch = buckets_[bucket].buffer.Take(arrivals);
  if (stretch.rows == 0) return false;
  const size_t bytes = stretch.bytes;
  buffered_bytes_ -= static_cast<int64_t>(bytes);
  {
    const std::lock_guard lock(mutex_);
    flushing_bytes_ += bytes;
  }
  ++flushes_on_this_thread;
  const AtScopeEnd release([&] {
    --flushes_on_this_thread;
    const std::lock_guard lock(mutex_);
    flushing_bytes_ -= bytes;
    flushed_.notify_all();
  });
  buckets_[bucket].write.Flush(std::move(stretch), BaseTablet(bucket));
  return true;
}

void TableWrite::Finish() {
  if (has_failed_) {
    Fail(ErrorCode::kInvalid, "a write to table {} failed, so its transaction cannot commit",
         QuoteForMessage(name_.ToString()));
  }
  std::vector<uint32_t> waiting;
  for (uint32_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (buckets_[bucket].buffer.rows() != 0) waiting.push_back(bucket);
  }
  std::ranges::stable_sort(waiting, std::greater<>(),
                           [&](uint32_t bucket) { return buckets_[bucket].buffer.bytes(); });
  const Arrivals everything = Arrivals::Everything();
  ParallelFor(waiting.size(), [&](size_t i) {
    while (FlushStretch(waiting[i], everything)) {
    }
  });

  bool overlapping = false;
  for (Bucket& bucket : buckets_) overlapping |= bucket.write.EndFlushes();
  if (!context_.schema.is_keyed()) return;
  if (overlapping) context_.pending_files.WaitUntilDurable();
  ForEachWrittenBucket([&](uint32_t bucket, TabletWrite& write) {
    write.SettleOwnSegments();
    write.WriteDeletes(BaseTablet(bucket));
  });
}

void TableWrite::Rebase(const StoredTable& latest) {
  if (!context_.schema.is_keyed() || &latest == base_) return;
  ForEachWrittenBucket([&](uint32_t bucket, TabletWrite& write) {
    write.Rebase(BaseTablet(bucket), latest.TabletOf(partition_, bucket));
  });
}

void TableWrite::Publish(CatalogEdit& edit, uint64_t table_id) const {
  PartitionRecord partition = OnlyPartition(edit, table_id);
  if (!is_new_table() && (partition.id != partition_.id ||
                          GetRecord<TableRecord>(edit, TableRecord::Key(table_id)).schema_version !=
                              definition_.schema_version)) {
    Fail(ErrorCode::kConflict, "table {} was altered during the write; try again",
         QuoteForMessage(name_.ToString()));
  }
  auto table = GetRecord<TableStateRecord>(edit, TableStateRecord::Key(table_id));
  const int64_t now_micros = database_.NowMicros();
  std::vector<FileRecord> retired;
  for (uint32_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    const TabletWrite& write = buckets_[bucket].write;
    if (write.empty()) continue;
    write.Publish(edit, table_id, partition.first_tablet_id + bucket, now_micros, retired);
    table.rows_live = table.rows_live + write.rows_stored() - write.rows_marked();
  }
  partition.rows_live = table.rows_live;
  table.version = partition.data_version = edit.version();
  table.stamp = RandomId();
  edit.Put(TableStateRecord::Key(table_id), EncodeRecord(table));
  edit.Put(PartitionRecord::Key(table_id, partition.id), EncodeRecord(partition));
  RetireFiles(edit, table_id, retired);
}

void TableWrite::Discard() {
  for (Bucket& bucket : buckets_) bucket.write.Discard();
}

bool TableWrite::empty() const {
  return std::ranges::all_of(buckets_, [](const Bucket& bucket) { return bucket.write.empty(); });
}

uint64_t TableWrite::rows_superseded() const {
  uint64_t rows = 0;
  for (const Bucket& bucket : buckets_) rows += bucket.write.rows_superseded();
  return rows;
}

void TableWrite::ForEachWrittenBucket(const std::function<void(uint32_t, TabletWrite&)>& task) {
  std::vector<uint32_t> written;
  for (uint32_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (!buckets_[bucket].write.empty()) written.push_back(bucket);
  }
  ParallelFor(written.size(), [&](size_t i) { task(written[i], buckets_[written[i]].write); });
}

// An append to a DUPLICATE table reads nothing of what the table holds.
const Tablet& TableWrite::BaseTablet(uint32_t bucket) const {
  if (is_new_table() || !context_.schema.is_keyed()) return empty_tablet_;
  return base_->TabletOf(partition_, bucket);
}

}  // namespace stele
