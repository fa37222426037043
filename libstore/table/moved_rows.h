#pragma once

#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "libstore/table/data_files.h"
#include "libstore/table/delete_bitmap.h"

namespace stele {

// Rows of segments that were merged away, to be found again by their values. Rows that are equal in
// every column cannot be told apart, so any of them will do.
class MovedRows {
 public:
  MovedRows(const TableSchema& schema, DataFiles& files) : schema_(schema), files_(files) {}

  bool empty() const { return wanted_.empty(); }
  void Add(const FileRecord& segment, const DeleteBitmap& rows);
  // The rows of `segment`, outside `deleted`, that each stand for one that was added and is then
  // no longer wanted.
  Array<uint32_t> TakeMatches(const FileRecord& segment, const DeleteBitmap& deleted);

 private:
  struct Wanted {
    uint32_t batch;
    uint32_t row;
    uint64_t copies;
  };
  using WantedByHash = std::unordered_multimap<uint64_t, Wanted>;
  using Visit = std::function<void(RowSpan rows, const Batch& values, const uint64_t* hashes)>;

  // Visits, a batch at a time, the rows that are in `set` or those that are not.
  void ReadRows(const FileRecord& file, const DeleteBitmap& set, bool in_set, const Visit& visit);
  WantedByHash::iterator Find(const Batch& values, size_t row, uint64_t hash);

  const TableSchema& schema_;
  DataFiles& files_;
  std::vector<Batch> batches_;
  WantedByHash wanted_;
};

}  // namespace stele
