#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "libstore/column/batch.h"
#include "libstore/column/column_builder.h"

namespace stele {

// A place in a writer's input: a batch's position, and a part of that batch.
struct InputPlace {
  uint64_t position = 0;
  uint64_t part = 0;

  auto operator<=>(const InputPlace&) const = default;
};

// The positions whose rows are all in their buffers.
class Arrivals {
 public:
  static Arrivals Everything();

  void Add(uint64_t position);
  bool is_everything() const;
  // The first position, from `position` on, that has not arrived.
  uint64_t NextMissing(uint64_t position) const;

 private:
  std::map<uint64_t, uint64_t> spans_;  // From the first position to the one past the last.
};

// All of one tablet's rows from one stretch of the input, in input order. Stretches do not
// interleave, so `start` alone says which of two holds the later row.
struct Stretch {
  InputPlace start;
  size_t rows = 0;
  size_t bytes = 0;
  bool ends_input = false;                 // It was taken after the last row had arrived.
  std::vector<std::vector<Column>> parts;  // By column, with change marks if any row has them.

  // Joins a column's parts and frees them. Threads may take different columns.
  Column TakeColumn(size_t column);
};

// The rows that wait to become one tablet's next segments. Threads share it freely.
class WriteBuffer {
 public:
  size_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }

  // Both return the bytes that they added. The first takes flat columns that own their text. The
  // second copies a few rows to where they share their allocations with others.
  size_t Add(InputPlace place, Batch rows);
  size_t AddCopy(InputPlace place, const Batch& source, RowSpan rows);

  // Removes the longest stretch that fits one segment; it has no rows if none has arrived whole.
  Stretch Take(const Arrivals& arrivals);

 private:
  struct Run {
    InputPlace place;
    std::shared_ptr<Batch> block;
    size_t offset;
    size_t rows;
    size_t bytes;
  };
  struct RunRange {
    size_t begin = 0;
    size_t end = 0;
    size_t rows = 0;
  };

  size_t Note(Run run);
  void SealSharedBlock();
  RunRange LongestStretch(const Arrivals& arrivals) const;

  std::atomic<size_t> rows_{0};
  std::atomic<size_t> bytes_{0};
  std::mutex mutex_;
  std::vector<Run> runs_;
  std::shared_ptr<Batch> shared_block_;  // Empty until `builders_` are sealed into it.
  std::vector<ColumnBuilder> builders_;
  std::set<InputPlace> taken_starts_;
};

}  // namespace stele
