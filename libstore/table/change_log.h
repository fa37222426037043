#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "libstore/table/write_buffer.h"
#include "libstore/table/write_context.h"

namespace stele {

// One tablet's changes whose outcome depends on the stored rows, as they came. They are kept until
// the commit, which applies them again to the keys that another writer has changed.
class ChangeLog {
 public:
  // A part of a stretch that is small enough to merge at once. It is in memory, or else it is
  // `count` rows of a scratch segment from `first` on.
  struct Run {
    InputPlace start;
    Batch rows = {};
    std::optional<FileRecord> file = {};
    size_t first = 0;
    size_t count = 0;
    DeleteBitmap superseding = {};  // As in MergedRows.
  };

  explicit ChangeLog(const WriteContext& context) : context_(context) {}

  // Threads may add at once. Only the stretches at the input's end stay in memory.
  void Add(Stretch stretch);
  // Takes over a segment of whole rows.
  void Adopt(InputPlace start, const FileRecord& segment);

  bool empty() const { return runs_.empty(); }
  // In input order.
  std::vector<Run>& SortedRuns();
  // Flat columns, with the change marks.
  Batch Load(const Run& run) const;

  uint64_t rows_superseded() const;
  void Clear() { runs_.clear(); }

 private:
  FileRecord Spill(Batch rows) const;

  const WriteContext& context_;
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace stele
