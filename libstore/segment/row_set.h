#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libstore/column/column.h"
#include "libstore/encoding/page_rows.h"

namespace stele {

// Ascending rows of a segment, as one part for each page that has any.
class RowSet {
 public:
  // Every row of a chunk.
  static RowSet All(size_t rows);
  // REQUIRES: strictly ascending.
  static RowSet Of(RowSpan rows);

  size_t size() const { return positions_.size(); }
  bool empty() const { return size() == 0; }
  void Clear();

  // These add rows after those that the set has.
  void Add(size_t page, const LiveRows& live);
  void Add(const RowSet& other);
  // Keeps the rows at these ascending places in the set.
  void Keep(RowSpan kept);

  // Calls visit(page, rows, place in the set of the first of them).
  template <typename Visit>
  void ForEachPart(Visit visit) const {
    for (const Part& part : parts_) {
      const uint32_t* const positions = part.whole_page ? nullptr : positions_.data() + part.first;
      const uint64_t* const mask = part.mask == kNoMask ? nullptr : masks_[part.mask].data();
      visit(part.page, PageRows{part.count, positions, mask}, part.first);
    }
  }

 private:
  static constexpr size_t kNoMask = SIZE_MAX;

  struct Part {
    size_t page = 0;
    size_t first = 0;
    size_t count = 0;
    bool whole_page = false;
    size_t mask = kNoMask;
  };

  // Returns the room for its positions.
  uint32_t* AddPart(size_t page, size_t count, bool whole_page);

  std::vector<Part> parts_;
  Array<uint32_t> positions_;  // Within their pages. Left unwritten for a whole page.
  Array<PageMask> masks_;
};

}  // namespace stele
