#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libstore/catalog/catalog.h"
#include "libstore/catalog/periods.h"

// Partitions that come and go with the clock, which is UTC.
namespace stele {

// What a table's properties ask for.
struct Retention {
  // dynamic_partition.*. The numbers count periods from the current one.
  struct Dynamic {
    PeriodUnit unit = PeriodUnit::kDay;
    std::optional<int64_t> first_kept;
    int64_t first_created = 0;
    int64_t last_created = 0;
    std::string prefix;
    uint32_t buckets = 0;
  };

  std::optional<uint64_t> ended_kept;  // partition.retention_count
  std::optional<uint64_t> begun_kept;  // partition_live_number
  std::optional<Dynamic> dynamic;
};

// Throws Error(kInvalid), naming the property that is wrong or does not suit the table.
Retention RetentionOf(const TableSchema& schema);

// Adds the dynamic partitions that are due, but for those that would overlap another.
void AddDuePartitions(CatalogEdit& edit, uint64_t table_id, const TableSchema& schema,
                      int64_t now_micros);
// Does that, and drops the partitions that have expired.
void ApplyRetention(CatalogEdit& edit, uint64_t table_id, const TableSchema& schema,
                    int64_t now_micros);

}  // namespace stele
