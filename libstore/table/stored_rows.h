#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "libstore/table/data_files.h"
#include "libstore/table/delete_bitmap.h"

namespace stele {

// Where some keys are live in a tablet, as rows or as tombstones. A key is named by its position.
class StoredRows {
 public:
  using DeadRowsOf = std::function<DeleteBitmap(const FileRecord&)>;

  // A segment that holds some of the keys.
  struct Source {
    FileRecord file;
    size_t index;  // Among the segments that were searched.
    std::shared_ptr<const Segment> segment;
  };

  // REQUIRES: the schema's key columns, with rows ascending and distinct.
  StoredRows(const TableSchema& schema, const Batch& keys, std::span<const FileRecord> segments,
             DataFiles& files, const DeadRowsOf& dead_rows_of);

  // Null for a key that is not live.
  const Source* SourceOf(uint32_t key) const {
    return source_of_[key] == kAbsent ? nullptr : &sources_[source_of_[key]];
  }
  // Those that `other`, a search for the same keys, found elsewhere, or that only one of them
  // found.
  Array<uint32_t> KeysThatMovedIn(const StoredRows& other) const;

  // A flat column with a value for each of `keys`. Threads may read at once.
  // REQUIRES: all are live, and a tombstone is asked only for its sequence.
  Column Read(size_t column, RowSpan keys) const;

  // Gives each segment's rows, for those of `keys` that are live.
  void ForEachSegment(RowSpan keys,
                      const std::function<void(const FileRecord&, RowSpan rows)>& visit) const;

 private:
  static constexpr uint32_t kAbsent = std::numeric_limits<uint32_t>::max();

  // For each source, positions in `keys`, by which its rows ascend.
  std::vector<Array<uint32_t>> GroupBySource(RowSpan keys) const;
  Array<uint32_t> RowsAt(RowSpan keys, RowSpan positions) const;

  const TableSchema& schema_;
  std::vector<Source> sources_;
  Array<uint32_t> source_of_;
  Array<uint32_t> row_of_;
};

}  // namespace stele
