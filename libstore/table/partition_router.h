#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"
#include "libstore/table/bucket_hash.h"

namespace stele {

// A batch's row numbers, by tablet.
struct RowsByTablet {
  struct Group {
    const PartitionRecord* partition;  // Lives as long as the router.
    uint32_t bucket;
    RowSpan rows;  // Ascending, and never empty.
  };

  RowsByBucket storage;
  std::vector<Group> groups = {};
};

// Sends rows to their tablets, and learns of each partition when a row first needs it.
// Threads share it freely.
class PartitionRouter {
 public:
  // Gives the partition that holds a key, or nothing to leave the key's rows out. Calls do not
  // overlap. An unpartitioned table's one key is empty.
  using Resolver = std::function<std::optional<PartitionRecord>(const std::string& key)>;
  // Gives a batch's column by its position in the schema.
  using ColumnAt = std::function<const Column&(size_t)>;

  // `schema` must outlive it.
  PartitionRouter(const TableSchema& schema, Resolver resolve)
      : schema_(schema), resolve_(std::move(resolve)) {}

  // With random buckets, `turn` chooses one in each partition. REQUIRES: at least one row.
  RowsByTablet Route(const ColumnAt& column_at, size_t rows, uint64_t turn);

 private:
  using ReadLock = std::shared_lock<std::shared_mutex>;
  // A partition's place in `partitions_` plus one, or 0 for none.
  using Number = uint32_t;
  struct IntegerRun {
    int64_t first;
    int64_t last;
    Number number;
  };

  void NumberIntegers(const Column& column, ReadLock& lock, Number* numbers);
  void NumberKeys(std::span<const Column> columns, ReadLock& lock, Number* numbers);
  Number NumberOf(const std::string& key, ReadLock& lock);
  Number FindKnown(const std::string& key) const;
  Number Learn(const std::string& key);
  void LearnIntegers(const PartitionBounds& bounds, Number number);

  const TableSchema& schema_;
  const Resolver resolve_;

  std::shared_mutex mutex_;
  std::deque<PartitionRecord> partitions_;
  std::map<std::string, Number> by_key_;  // By upper bound, or by each value of a list.
  // With one partition column of 64 bits, the same by each run's last value.
  std::map<int64_t, IntegerRun> by_integer_;
};

}  // namespace stele
