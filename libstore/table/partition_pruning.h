#pragma once

#include <vector>

#include "libstore/segment/scan_spec.h"
#include "libstore/table/stored_table.h"

namespace stele {

// Those of the table's partitions that may hold rows for `spec`, in their order. It reads the
// records of no others. Ranges are pruned by their leading columns, and lists by any.
std::vector<PartitionRecord> CandidatePartitions(const StoredTable& table, const ScanSpec& spec);

}  // namespace stele
