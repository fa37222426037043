#include "libstore/table/partition_router.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

#include "libstore/catalog/partition_key.h"
#include "libstore/column/hashing.h"

namespace stele {
namespace {

using Kind = Partitioning::Kind;

bool HasIntegerKeys(const TableSchema& schema) {
  const std::vector<size_t>& columns = schema.partitioning.columns;
  return columns.size() == 1 && schema.columns[columns[0]].type.physical() == Physical::kInt64;
}

void AppendCell(const Column& column, size_t row, std::string& key) {
  if (column.IsNull(row)) {
    AppendKeyValue(Value(), key);
  } else if (column.physical() == Physical::kString) {
    const StringRef& text = column.TextAt(row);
    AppendKeyText({text.data(), text.size()}, key);
  } else if (column.physical() == Physical::kInt128) {
    AppendKeyInteger(column.values<Int128>()[row], key);
  } else {
    AppendKeyInteger(column.values<int64_t>()[row], key);
  }
}

std::vector<Column> ColumnsAt(const PartitionRouter::ColumnAt& column_at,
                              const std::vector<size_t>& positions) {
  std::vector<Column> columns;
  columns.reserve(positions.size());
  for (const size_t position : positions) columns.push_back(column_at(position));
  return columns;
}

// Random buckets take turns, starting from one that differs between writes.
uint32_t RandomBucket(const PartitionRecord& partition, uint64_t turn) {
  const uint64_t first = HashValue(static_cast<int64_t>(partition.data_version));
  return static_cast<uint32_t>((first % partition.buckets + turn) % partition.buckets);
}

// A slot is a tablet of `partitions`, in their order. A null partition has one, which is left out.
RowsByTablet GroupSlots(const Array<uint32_t>& row_slots,
                        const std::vector<const PartitionRecord*>& partitions, uint32_t slots) {
  RowsByTablet routed{RowsByBucket(row_slots, slots)};
  uint32_t slot = 0;
  for (const PartitionRecord* partition : partitions) {
    if (partition == nullptr) ++slot;
    for (uint32_t bucket = 0; partition != nullptr && bucket < partition->buckets; ++bucket) {
      const RowSpan rows = routed.storage[slot++];
      if (!rows.empty()) routed.groups.push_back({partition, bucket, rows});
    }
  }
  return routed;
}

}  // namespace

RowsByTablet PartitionRouter::Route(const ColumnAt& column_at, size_t rows, uint64_t turn) {
  Array<uint32_t> slots;  // First the rows' partition numbers, and then their slots.
  ReadLock lock(mutex_);
  Number only = 0;
  if (schema_.partitioning.kind == Kind::kNone) {
    only = NumberOf("", lock);
  } else {
    slots = Array<uint32_t>(rows, 0);
    const std::vector<Column> values = ColumnsAt(column_at, schema_.partitioning.columns);
    if (HasIntegerKeys(schema_)) {
      NumberIntegers(values[0], lock, slots.data());
    } else {
      NumberKeys(values, lock, slots.data());
    }
    if (std::ranges::count(slots, slots[0]) == static_cast<ptrdiff_t>(rows)) only = slots[0];
  }
  const std::vector<Column> bucket_values = ColumnsAt(column_at, schema_.bucket_columns);

  if (only != 0) {
    const PartitionRecord& partition = partitions_[only - 1];
    lock.unlock();
    const bool is_hashed = partition.buckets > 1 && !bucket_values.empty();
    return GroupSlots(is_hashed ? AssignBuckets(schema_, bucket_values, partition.buckets)
                                : Array<uint32_t>(rows, RandomBucket(partition, turn)),
                      {&partition}, partition.buckets);
  }

  struct Slots {
    uint32_t first = 0;
    uint32_t count = 0;  // That the hash chooses among; 0 until a row needs the partition.
  };
  std::vector<Slots> slots_of(partitions_.size() + 1);
  std::vector<const PartitionRecord*> touched;
  uint32_t slot_count = 0;
  for (const Number number : slots) {
    if (slots_of[number].count != 0) continue;
    const PartitionRecord* const partition = number == 0 ? nullptr : &partitions_[number - 1];
    const uint32_t buckets = partition == nullptr ? 1 : partition->buckets;
    slots_of[number] = bucket_values.empty() && partition != nullptr
                           ? Slots{slot_count + RandomBucket(*partition, turn), 1}
                           : Slots{slot_count, buckets};
    slot_count += buckets;
    touched.push_back(partition);
  }
  lock.unlock();

  Array<uint32_t> hashes(rows, 0);
  for (size_t i = 0; i < bucket_values.size(); ++i) {
    ContinueBucketHashes(bucket_values[i], schema_.columns[schema_.bucket_columns[i]].type,
                         hashes.data());
  }
  for (size_t row = 0; row < rows; ++row) {
    const Slots own = slots_of[slots[row]];
    slots[row] = own.first + hashes[row] % own.count;
  }
  return GroupSlots(slots, touched, slot_count);
}

void PartitionRouter::NumberIntegers(const Column& column, ReadLock& lock, Number* numbers) {
  const int64_t* const values = column.values<int64_t>();
  IntegerRun run{1, 0, 0};
  for (size_t row = 0; row < column.size(); ++row) {
    const int64_t value = values[row];
    const bool is_null = column.IsNull(row);
    if (!is_null && (value < run.first || value > run.last)) {
      if (const auto next = by_integer_.lower_bound(value); next != by_integer_.end()) {
        run = next->second;
      }
    }
    if (!is_null && value >= run.first && value <= run.last) {
      numbers[row] = run.number;
    } else {
      std::string key;
      AppendCell(column, row, key);
      numbers[row] = NumberOf(key, lock);
    }
  }
}

void PartitionRouter::NumberKeys(std::span<const Column> columns, ReadLock& lock, Number* numbers) {
  std::string key;
  std::string previous;
  for (size_t row = 0; row < columns[0].size(); ++row) {
    key.clear();
    for (const Column& column : columns) AppendCell(column, row, key);
    numbers[row] = key == previous ? numbers[row - 1] : NumberOf(key, lock);
    key.swap(previous);
  }
}

PartitionRouter::Number PartitionRouter::NumberOf(const std::string& key, ReadLock& lock) {
  if (const Number known = FindKnown(key); known != 0) return known;
  lock.unlock();
  const Number number = Learn(key);
  lock.lock();
  return number;
}

PartitionRouter::Number PartitionRouter::FindKnown(const std::string& key) const {
  if (schema_.partitioning.kind == Kind::kNone) return partitions_.empty() ? 0 : 1;
  if (schema_.partitioning.kind == Kind::kList) {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? 0 : found->second;
  }
  const auto next = by_key_.upper_bound(key);
  if (next == by_key_.end() || partitions_[next->second - 1].bounds.lower > key) return 0;
  return next->second;
}

PartitionRouter::Number PartitionRouter::Learn(const std::string& key) {
  const std::unique_lock lock(mutex_);
  if (const Number known = FindKnown(key); known != 0) return known;
  std::optional<PartitionRecord> partition = resolve_(key);
  if (!partition) return 0;
  const PartitionBounds& bounds = partitions_.emplace_back(std::move(*partition)).bounds;
  const auto number = static_cast<Number>(partitions_.size());
  for (const std::string& value : bounds.values) by_key_.emplace(value, number);
  if (bounds.values.empty()) by_key_.emplace(bounds.upper, number);
  if (HasIntegerKeys(schema_)) LearnIntegers(bounds, number);
  return number;
}

void PartitionRouter::LearnIntegers(const PartitionBounds& bounds, Number number) {
  for (const std::string& key : bounds.values) {
    const Value value = DecodePartitionKey(key).values[0];
    if (!value.is_null()) by_integer_[value.int64()] = {value.int64(), value.int64(), number};
  }
  if (!bounds.values.empty()) return;
  const std::vector<Value> lower = DecodePartitionKey(bounds.lower).values;
  const std::vector<Value> upper = DecodePartitionKey(bounds.upper).values;
  const int64_t first = lower.empty() ? std::numeric_limits<int64_t>::min() : lower[0].int64();
  const int64_t last = upper.empty() ? std::numeric_limits<int64_t>::max() : upper[0].int64() - 1;
  by_integer_[last] = {first, last, number};
}

}  // namespace stele
