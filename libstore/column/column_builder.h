#pragma once

#include <memory>

#include "libstore/column/column.h"

namespace stele {

// Grows a flat column from values and from parts of other columns of either form. It copies text,
// so the result keeps no input alive.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Physical physical) : physical_(physical) {}

  Physical physical() const { return physical_; }
  size_t size() const { return size_; }
  size_t EstimateBytes() const;
  void Reserve(size_t rows) { values_.reserve(rows * WidthOf(physical_)); }

  void Append(const Value& value);
  void Append(const Column& source);
  void Append(const Column& source, RowSpan rows);

  // What has been appended so far; valid until the next append.
  template <typename T>
  const T* values() const {
    return reinterpret_cast<const T*>(values_.data());
  }
  const uint8_t* nulls() const { return nulls_.empty() ? nullptr : nulls_.data(); }

  // Leaves the builder empty.
  Column Finish();

 private:
  template <typename RowAt>
  void AppendRows(const Column& source, size_t count, RowAt row_at);

  Physical physical_;
  size_t size_ = 0;
  Array<std::byte> values_;
  Array<uint8_t> nulls_;  // Empty until a source has NULL marks.
  StringHeap heap_;
};

}  // namespace stele
