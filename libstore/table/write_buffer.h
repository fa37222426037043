#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "libstore/table/packed_rows.h"

namespace stele {

// A place in a writer's input: a batch's position, and a part of that batch.
struct InputPlace {
  uint64_t position = 0;
  uint64_t part = 0;

  auto operator<=>(const InputPlace&) const = default;
};

// The positions whose rows have all reached their buffers.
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
  size_t columns = 0;       // With change marks if any row has them.
  bool ends_input = false;  // It was taken after the last row had arrived.
  std::shared_ptr<const std::vector<PackedRows>> parts;

  Column Unpack(size_t column) const { return PackedRows::Unpack(parts, column); }
};

// The rows that wait to become one tablet's next segments.
class WriteBuffer {
 public:
  size_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }

  void Add(InputPlace place, PackedRows rows);

  // Removes the longest stretch of at most `most_rows`, or else of one part. It has no rows if no
  // batch has arrived whole.
  Stretch Take(const Arrivals& arrivals, size_t most_rows);

 private:
  using Parts = std::map<InputPlace, PackedRows>;
  struct PartRange {
    Parts::iterator begin;
    Parts::iterator end;
    size_t rows = 0;
  };

  PartRange LongestStretch(const Arrivals& arrivals, size_t most_rows);

  size_t rows_ = 0;
  size_t bytes_ = 0;
  Parts parts_;
  std::set<InputPlace> taken_starts_;
};

}  // namespace stele
