#pragma once

#include <cstdint>
#include <string>
#include <vector>

// How a table is stored at one version, for people and tools to look at.
namespace stele {

// What a segment, rowset, tablet or table holds.
struct StorageTotals {
  uint64_t rows_live = 0;
  uint64_t rows_deleted = 0;  // Stored, but replaced or deleted since; tombstones too.
  uint64_t bytes = 0;         // From a tablet up, delete bitmaps count too.

  StorageTotals& operator+=(const StorageTotals& other) {
    rows_live += other.rows_live;
    rows_deleted += other.rows_deleted;
    bytes += other.bytes;
    return *this;
  }
};

struct SegmentInfo : StorageTotals {
  std::string path;  // Begins with the store's directory.
};

// What the commits from `first_version` to `last_version` wrote to one tablet.
struct RowsetInfo : StorageTotals {
  uint64_t first_version = 0;
  uint64_t last_version = 0;
  int64_t created_micros = 0;  // UTC.
  bool overlapping = false;    // Its segments' key ranges overlap.
  std::vector<SegmentInfo> segments;
};

struct TabletInfo : StorageTotals {
  uint64_t tablet_id = 0;  // Unique in the database.
  std::string partition;
  uint32_t bucket = 0;
  uint64_t version = 0;  // Of the last commit that changed it.
  uint64_t segments = 0;
  // The sorted runs that a merge would read: one per rowset, or per segment where they overlap.
  uint64_t compaction_score = 0;
  std::vector<RowsetInfo> rowsets;  // Oldest first.
};

struct TableLayout : StorageTotals {
  uint64_t version = 0;  // Of the last commit that changed it.
  uint64_t partitions = 0;
  uint64_t rowsets = 0;
  uint64_t segments = 0;
  uint64_t bytes_retained = 0;      // Of its retired files that a running reader keeps.
  std::vector<TabletInfo> tablets;  // By partition and bucket; empty ones too.
};

}  // namespace stele
