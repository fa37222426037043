#include "libstore/table/table_write.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/base/threads.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/partitions.h"
#include "libstore/catalog/retention.h"
#include "libstore/table/change_marks.h"
#include "libstore/table/database.h"
#include "libstore/table/segment_layouts.h"

namespace stele {
namespace {

// A larger batch is taken in parts, so that its columns stay in the cache while they are split.
constexpr size_t kPartRows = 32'768;
constexpr size_t kMostBufferBytes = size_t{192} << 20;

[[noreturn]] void FailAltered(const TableName& table) {
  Fail(ErrorCode::kConflict, "table {} was altered during the write; try again",
       QuoteForMessage(table.ToString()));
}

bool LostEverySegment(const Tablet& before, const Tablet& now) {
  std::unordered_set<std::string_view> names;
  for (const FileRecord& file : before.segments()) names.insert(file.name);
  return !names.empty() && std::ranges::none_of(now.segments(), [&](const FileRecord& file) {
    return names.contains(file.name);
  });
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

// A flush may unpack as much again as the buffers hold, and sorts and encodes copies of it.
TableWrite::Budget::Budget(const StoreOptions& options, const TableSchema& schema)
    : buffer_bytes(options.write_buffer_bytes != 0 ? options.write_buffer_bytes
                                                   : std::min(kMostBufferBytes, MemoryLimit() / 8)),
      flush_bytes(std::min(kMostBufferBytes * ((ThreadCount() + 1) / 2), MemoryLimit() / 8)) {
  for (const ColumnSchema& column : schema.columns) {
    flat_row_bytes += WidthOf(column.type.physical());
  }
  segment_rows = std::min(buffer_bytes / flat_row_bytes, kMaxSegmentRows);
}

TableWrite::TableWrite(Database& database, PendingFiles& files, const CatalogState& draft,
                       uint64_t table_id, TableName name, const StoredTable* base,
                       const WriteOptions& options)
    : database_(database),
      name_(std::move(name)),
      base_(base),
      definition_(GetRecord<TableRecord>(draft, TableRecord::Key(table_id))),
      context_{
          definition_.schema,  LayoutOf(definition_.schema), database.data_files(), files, options,
          database.NowMicros()},
      empty_tablet_(database.data_files()),
      budget_(database.options(), definition_.schema),
      targets_(base != nullptr ? &base->state() : nullptr, draft, table_id, name_, context_.schema,
               context_.options, database.NowMicros()),
      router_(context_.schema, [this](const std::string& key) { return targets_.Resolve(key); }) {}

void TableWrite::Append(uint64_t position, const Batch& input, const RowChanges& changes) {
  try {
    Batch rows;
    if (input.rows != 0) {
      rows = AttachChanges(context_.schema, name_, input, changes);
      context_.pending_files.ExpectFiles();
      if (!changes.omitted.empty()) has_partial_rows_ = true;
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
  const RowsByTablet routed =
      router_.Route([&](size_t column) -> const Column& { return rows.columns[column]; }, rows.rows,
                    place.position + place.part);
  std::vector<RowSpan> selections;
  selections.reserve(routed.groups.size());
  for (const RowsByTablet::Group& group : routed.groups) selections.push_back(group.rows);
  std::vector<PackedRows> parts = PackedRows::Pack(rows, selections);
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < parts.size(); ++i) {
    buffered_bytes_ += parts[i].allocated_bytes();
    BucketFor(routed.groups[i]).buffer.Add(place, std::move(parts[i]));
  }
}

TableWrite::Bucket& TableWrite::BucketFor(const RowsByTablet::Group& group) {
  Bucket*& bucket = by_tablet_id_[group.partition->first_tablet_id + group.bucket];
  if (bucket == nullptr) bucket = &buckets_.emplace_back(context_, *group.partition, group.bucket);
  return *bucket;
}

void TableWrite::FlushWhileFull() {
  for (std::unique_lock lock(mutex_);;) {
    const bool over_budget = buffered_bytes_ > budget_.buffer_bytes;
    if (buffered_bytes_ == 0 || (!over_budget && rows_written_ < budget_.segment_rows)) return;
    const auto fullest = std::ranges::max_element(buckets_, {}, [&](const Bucket& bucket) {
      return over_budget ? bucket.buffer.bytes() : bucket.buffer.rows();
    });
    if (!over_budget && fullest->buffer.rows() < budget_.segment_rows) return;
    if (!FlushStretch(*fullest, lock)) return;
  }
}

bool TableWrite::FlushStretch(Bucket& bucket, std::unique_lock<std::mutex>& lock) {
  if (flushing_bytes_ > budget_.flush_bytes && flushes_on_this_thread == 0) {
    flushed_.wait(lock);
    return true;
  }
  Stretch stretch = bucket.buffer.Take(arrivals_, budget_.segment_rows);
  if (stretch.rows == 0) return false;
  const size_t bytes = stretch.bytes + stretch.rows * budget_.flat_row_bytes;
  buffered_bytes_ -= stretch.bytes;
  flushing_bytes_ += bytes;
  ++flushes_on_this_thread;
  lock.unlock();
  const AtScopeEnd release([&] {
    lock.lock();
    --flushes_on_this_thread;
    flushing_bytes_ -= bytes;
    flushed_.notify_all();
  });
  bucket.write.Flush(std::move(stretch), BaseTablet(bucket));
  return true;
}

void TableWrite::Finish() {
  if (has_failed_) {
    Fail(ErrorCode::kInvalid, "a write to table {} failed, so its transaction cannot commit",
         QuoteForMessage(name_.ToString()));
  }
  std::vector<Bucket*> waiting;
  for (Bucket& bucket : buckets_) {
    if (bucket.buffer.rows() != 0) waiting.push_back(&bucket);
  }
  std::ranges::stable_sort(waiting, std::greater<>(),
                           [](const Bucket* bucket) { return bucket->buffer.bytes(); });
  arrivals_ = Arrivals::Everything();
  ParallelFor(waiting.size(), [&](size_t i) {
    std::unique_lock lock(mutex_);
    while (waiting[i]->buffer.rows() != 0) FlushStretch(*waiting[i], lock);
  });

  bool overlapping = false;
  for (Bucket& bucket : buckets_) overlapping |= bucket.write.EndFlushes();
  if (!context_.schema.is_keyed()) return;
  if (overlapping) context_.pending_files.WaitUntilDurable();
  ForEachWrittenBucket([&](Bucket& bucket) {
    bucket.write.Settle(BaseTablet(bucket));
    bucket.write.WriteDeletes(BaseTablet(bucket));
  });
}

void TableWrite::Rebase(const StoredTable& latest) {
  if (!context_.schema.is_keyed() || replaces() || &latest == base_) return;
  if (latest.schema_version() != definition_.schema_version) FailAltered(name_);
  std::map<uint64_t, std::optional<PartitionRecord>> current;
  for (const Bucket& bucket : buckets_) {
    if (current.contains(bucket.partition.id)) continue;
    current[bucket.partition.id] = targets_.FindIn(latest.state(), latest.id(), bucket.partition);
  }
  // Buckets whose rows all lost count too: the rows that beat them may be gone.
  ParallelFor(buckets_.size(), [&](size_t i) {
    const std::optional<PartitionRecord>& partition = current.at(buckets_[i].partition.id);
    if (partition) RebaseBucket(buckets_[i], latest, *partition);
  });
}

void TableWrite::RebaseBucket(Bucket& bucket, const StoredTable& latest,
                              const PartitionRecord& partition) {
  const Tablet& before = BaseTablet(bucket);
  const Tablet& now = latest.TabletOf(partition, bucket.bucket);
  // Rows can follow the emptying of their partition unless its old rows had a say in them. A
  // partition that this transaction made has a new id too, but has kept its files.
  if (partition.id != bucket.partition.id && LostEverySegment(before, now)) {
    const TableSchema& schema = context_.schema;
    if (schema.sequence_column || schema.model == KeyModel::kAggregate || has_partial_rows_ ||
        context_.options.merge_condition || before.record().version == now.record().version) {
      targets_.FailChanged(bucket.partition);
    }
  }
  if (!bucket.write.empty()) bucket.write.Rebase(before, now);
}

void TableWrite::Publish(CatalogEdit& edit, uint64_t table_id) const {
  if (!is_new_table() && GetRecord<TableRecord>(edit, TableRecord::Key(table_id)).schema_version !=
                             definition_.schema_version) {
    FailAltered(name_);
  }
  const WriteOptions::Replace replace = context_.options.replace;
  const std::vector<std::vector<const Bucket*>> written = WrittenPartitions();
  if (replace == WriteOptions::Replace::kAll) targets_.EmptyAll(edit, table_id);
  if (replace == WriteOptions::Replace::kWrittenPartitions) {
    std::vector<PartitionRecord> partitions;
    for (const std::vector<const Bucket*>& buckets : written) {
      partitions.push_back(targets_.PlaceIn(edit, table_id, buckets[0]->partition));
    }
    EmptyPartitions(edit, table_id, partitions);
  }

  const int64_t now_micros = database_.NowMicros();
  std::vector<FileRecord> retired;
  for (const std::vector<const Bucket*>& buckets : written) {
    PartitionRecord partition = targets_.PlaceIn(edit, table_id, buckets[0]->partition);
    for (const Bucket* bucket : buckets) {
      const TabletWrite& write = bucket->write;
      if (write.empty()) continue;
      write.Publish(edit, table_id, partition.first_tablet_id + bucket->bucket, now_micros,
                    retired);
      partition.rows_live = partition.rows_live + write.rows_stored() - write.rows_marked();
    }
    partition.data_version = edit.version();
    UpdatePartition(edit, table_id, partition);
  }
  RetireFiles(edit, table_id, retired);
  ApplyRetention(edit, table_id, context_.schema, now_micros);
}

std::vector<std::vector<const TableWrite::Bucket*>> TableWrite::WrittenPartitions() const {
  std::map<std::string_view, std::vector<const Bucket*>> by_bound;
  for (const Bucket& bucket : buckets_) {
    if (bucket.write.empty() && !replaces()) continue;
    const PartitionBounds& bounds = bucket.partition.bounds;
    by_bound[bounds.values.empty() ? bounds.upper : bounds.values[0]].push_back(&bucket);
  }
  std::vector<std::vector<const Bucket*>> partitions;
  partitions.reserve(by_bound.size());
  for (auto& [bound, buckets] : by_bound) partitions.push_back(std::move(buckets));
  return partitions;
}

void TableWrite::Discard() {
  for (Bucket& bucket : buckets_) bucket.write.Discard();
}

bool TableWrite::empty() const {
  if (context_.options.replace == WriteOptions::Replace::kAll) return false;
  if (replaces()) return buckets_.empty();
  return std::ranges::all_of(buckets_, [](const Bucket& bucket) { return bucket.write.empty(); });
}

uint64_t TableWrite::rows_superseded() const {
  uint64_t rows = 0;
  for (const Bucket& bucket : buckets_) rows += bucket.write.rows_superseded();
  return rows;
}

void TableWrite::ForEachWrittenBucket(const std::function<void(Bucket&)>& task) {
  std::vector<Bucket*> written;
  for (Bucket& bucket : buckets_) {
    if (!bucket.write.empty()) written.push_back(&bucket);
  }
  ParallelFor(written.size(), [&](size_t i) { task(*written[i]); });
}

// An append to a DUPLICATE table reads nothing of what the table holds, and nor does an overwrite.
const Tablet& TableWrite::BaseTablet(const Bucket& bucket) const {
  if (is_new_table() || !context_.schema.is_keyed() || replaces() ||
      targets_.IsNew(bucket.partition)) {
    return empty_tablet_;
  }
  return base_->TabletOf(bucket.partition, bucket.bucket);
}

}  // namespace stele
