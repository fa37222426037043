#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "libexec/plan/plan_tree.h"

// Where a plan's rows are, and in what order they come.
namespace stele {

// How the partitions that a scan reads are divided into buckets.
struct BucketLayout {
  static BucketLayout Of(const TableSnapshot& table);

  // Whether each bucket is on one node, so that other rows can be sent to it.
  bool is_placed() const { return partitions <= 1 || !group.empty(); }

  uint64_t table_id = 0;
  uint32_t buckets = 0;         // 0 if the partitions differ in it.
  std::vector<DataType> types;  // Of the bucket columns; none for random buckets.
  std::string group;            // Empty for none.
  size_t partitions = 0;
  uint64_t first_partition_id = 0;
};

// Whether equal values of the two types fall into the same bucket.
bool HashAlike(DataType a, DataType b);
// Whether rows with equal bucket columns are in the same bucket, and on the same node, in both.
bool AreColocated(const BucketLayout& a, const BucketLayout& b);
// How many nodes hold each of the table's rows.
uint32_t ReplicasOf(const TableSchema& schema);
// The same, but as it is now if the table is a cluster's.
uint32_t ReplicasOf(const TableSnapshot& table);

struct PhysicalProperties {
  enum class Spread : uint8_t {
    kAny,
    kSingle,   // All on one node.
    kHashed,   // By a shuffle on `keys`.
    kBuckets,  // InBuckets of `layout`, by `keys`.
  };

  // Whether rows that agree on these columns are on one node.
  bool KeepsTogether(const ColumnSet& columns) const;
  bool IsSortedBy(const std::vector<SortOp::Key>& wanted) const;
  // Whether either serves wherever the other does. REQUIRES: they describe the same rows.
  bool IsLike(const PhysicalProperties& other) const;
  // What remains of them where `copies` are the only columns, each a new id and the old one.
  PhysicalProperties Through(const std::vector<std::pair<ColumnId, ColumnId>>& copies) const;

  Spread spread = Spread::kAny;
  std::vector<ColumnSet> keys = {};  // Each is a class of columns that are equal in every row.
  const BucketLayout* layout = nullptr;
  std::vector<SortOp::Key> order = {};
};

}  // namespace stele
