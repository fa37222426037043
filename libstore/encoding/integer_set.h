#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libstore/base/memory.h"
#include "libstore/encoding/page_rows.h"

namespace stele {

// How much of a page a filter keeps, as far as its zone map tells.
enum class Overlap : uint8_t { kNone, kSome, kAll };

// The integers that a filter keeps: a range, thinned by a bitmap or by a list.
class IntegerSet {
 public:
  IntegerSet() = default;  // Empty.
  static IntegerSet Range(int64_t low, int64_t high);
  // Bit i stands for first + i. `words` is padded like a Buffer and must outlive the set.
  static IntegerSet Bitmap(int64_t first, uint64_t span, const uint64_t* words);
  static IntegerSet List(std::vector<int64_t> members);

  bool is_range() const { return words_ == nullptr && list_.empty(); }

  // With the integers from `min` to `max`. kSome is always a safe answer.
  Overlap OverlapWith(int64_t min, int64_t max) const;

  // These write one bit for each value. The arrays are PageScratch.
  void TestValues(const int64_t* values, size_t count, PageMask& verdicts) const;
  // The values are base + code * step, which does not overflow.
  void TestCodes(const uint32_t* codes, size_t count, int64_t base, uint64_t step,
                 PageMask& verdicts) const;

 private:
  int64_t low_ = 0;
  int64_t high_ = -1;
  const uint64_t* words_ = nullptr;  // Bit 0 stands for low_.
  Array<uint64_t> own_words_;
  std::vector<int64_t> list_;  // Ascending; for members too far apart for a bitmap.
};

}  // namespace stele
