#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libstore/table/pending_files.h"
#include "libstore/table/tablet.h"

namespace stele {

// Merges the live rows of segments into new ones, in sort-key order. It holds one output segment
// and a batch from each of a bounded number of inputs, taking several passes if need be, so its
// memory does not depend on the tablet's size.
struct SegmentMerge {
  SegmentLayout layout;
  const Tablet& tablet;  // Says which rows are dead.
  DataFiles& data_files;
  PendingFiles& pending_files;
  // Told about how many stored bytes each step has read; may wait, or throw.
  std::function<void(uint64_t bytes)> on_read;

  // The new segments, in order and not overlapping; none if no row is live.
  std::vector<FileRecord> Run(std::vector<FileRecord> inputs) const;
};

}  // namespace stele
