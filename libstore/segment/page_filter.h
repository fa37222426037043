#pragma once

#include "libstore/encoding/integer_set.h"
#include "libstore/segment/chunk_reader.h"
#include "libstore/segment/scan_spec.h"

namespace stele {

// A filter on one column that works a page at a time: by its zone map, and then on its encoded
// integers or dictionary codes. Other values are decoded to be tested.
class PageFilter {
 public:
  // The filters must outlive this one.
  PageFilter(const RangeFilter& range, Physical physical);
  PageFilter(const InFilter& list, Physical physical);
  explicit PageFilter(const BitmapFilter& bitmap);

  size_t column() const { return column_; }

  // The rest concerns this chunk, until the next call.
  void Bind(const ChunkReader& chunk);
  // Roughly, in nanoseconds.
  double CostPerRow() const;
  Overlap Judge(size_t page) const;
  void Apply(size_t page, LiveRows& live) const;

 private:
  bool is_list() const { return range_ == nullptr; }
  bool tests_integers() const {
    return chunk_->physical() == Physical::kInt64 || chunk_->has_dictionary();
  }

  template <typename T>
  bool IsBelowRange(const T& value) const;
  template <typename T>
  bool IsAboveRange(const T& value) const;
  void BindToDictionary(const Column& entries);
  template <typename T>
  void BindToZoneKeys();
  void TestValues(size_t page, LiveRows& live) const;

  size_t column_;
  const RangeFilter* range_ = nullptr;
  bool keeps_nulls_ = false;
  // Unless the column holds 64-bit integers: the range's two bounds, or the list in ascending
  // order.
  Column operands_;

  const ChunkReader* chunk_ = nullptr;
  // The integers or codes that pass; or else the zone keys of the values that may.
  IntegerSet passing_;
  // The zone keys of values that all pass.
  IntegerSet surely_passing_;
};

}  // namespace stele
