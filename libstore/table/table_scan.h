#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "libstore/segment/scan_spec.h"
#include "libstore/table/snapshot.h"

namespace stele {

// One thread's position in a TableScan.
class ScanCursor {
 public:
  virtual ~ScanCursor() = default;
  virtual void Seek(size_t morsel) = 0;
  // The morsel's next live rows that pass the filters, at least one; false at its end.
  virtual bool Next(Batch& batch) = 0;
  virtual const ScanCounters& counters() const = 0;
};

// A scan of a table, cut into morsels: runs of pages of one segment, in stored order, that remain
// after partition, bucket and segment pruning. Threads share it, each with a cursor that it must
// outlive.
class TableScan {
 public:
  TableScan(std::shared_ptr<const TableSnapshot> table, ScanSpec spec);
  // Reads only these buckets of each partition, unless null. REQUIRES: they ascend.
  TableScan(std::shared_ptr<const TableSnapshot> table, ScanSpec spec,
            const std::vector<uint32_t>* only_buckets);
  ~TableScan();

  size_t morsel_count() const;
  size_t partitions_scanned() const;
  size_t tablets_scanned() const;
  size_t tablets_total() const;
  std::unique_ptr<ScanCursor> NewCursor() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace stele
