#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "libstore/base/int128.h"
#include "libstore/base/memory.h"
#include "libstore/column/data_type.h"
#include "libstore/column/string_heap.h"
#include "libstore/column/string_ref.h"
#include "libstore/column/value.h"

namespace stele {

// Positions of rows within a column or batch.
using RowSpan = std::span<const uint32_t>;

// Calls visit(std::type_identity<T>{}) with the C++ type of a physical form:
//   VisitPhysical(p, [&]<typename T>(std::type_identity<T>) { ... });
template <typename Visitor>
decltype(auto) VisitPhysical(Physical physical, Visitor&& visit) {
  switch (physical) {
    case Physical::kInt64:
      return visit(std::type_identity<int64_t>{});
    case Physical::kInt128:
      return visit(std::type_identity<Int128>{});
    case Physical::kDouble:
      return visit(std::type_identity<double>{});
    case Physical::kString:
      break;
  }
  return visit(std::type_identity<StringRef>{});
}

// Bytes per value.
constexpr size_t WidthOf(Physical physical) {
  return physical == Physical::kInt128 || physical == Physical::kString ? 16 : 8;
}

// A run of values of one physical form. Copies share the memory, which its maker fills before
// anyone else sees it and nobody changes afterwards. All arrays are padded like a Buffer.
//
// A column is flat, or (text only) a dictionary: 32-bit codes into another, flat column. Entries
// may repeat or be unused, and are in no particular order. Columns that hold the same dictionary()
// pointer share it, so work done per entry can be cached while that pointer is held.
//
// Under a NULL lies some readable value (or valid code) with no meaning.
class Column {
 public:
  Column() = default;

  // Flat, with uninitialised values and no NULLs.
  static Column Allocate(Physical physical, size_t size);
  // Flat, over `size` values already in `values`.
  static Column Adopt(Physical physical, size_t size, Buffer values);
  // With uninitialised codes and no NULLs. The dictionary's own NULL marks are ignored.
  static Column AllocateCodes(std::shared_ptr<const Column> dictionary, size_t size);
  // Flat: `size` copies of a value, which may be NULL.
  static Column Repeat(Physical physical, const Value& value, size_t size);

  Physical physical() const { return physical_; }
  size_t size() const { return size_; }

  // REQUIRES: flat, and T is the physical form's type.
  template <typename T>
  const T* values() const {
    return static_cast<const T*>(values_.get());
  }
  template <typename T>
  T* mutable_values() {
    return static_cast<T*>(values_.get());
  }

  bool is_dictionary() const { return dictionary_ != nullptr; }
  const std::shared_ptr<const Column>& dictionary() const { return dictionary_; }
  const uint32_t* codes() const { return values<uint32_t>(); }
  uint32_t* mutable_codes() { return mutable_values<uint32_t>(); }

  // One byte per row, 1 for NULL and otherwise 0. A null pointer means that no row is NULL.
  const uint8_t* nulls() const { return nulls_.get(); }
  bool IsNull(size_t row) const { return nulls_ != nullptr && nulls_.get()[row] != 0; }
  // Gives this column marks of its own, all 0, in place of any it had.
  uint8_t* AllocateNulls();
  void AdoptNulls(Buffer marks);
  void ShareNulls(const Column& other) { nulls_ = other.nulls_; }
  void DropNulls() { nulls_.reset(); }

  // The owner of a flat column's text; made on first use.
  StringHeap& mutable_heap();
  const std::shared_ptr<StringHeap>& heap() const { return heap_; }
  // For a column whose text points into `other`'s. The heap must then be left alone.
  void ShareHeap(const Column& other) { heap_ = other.heap_; }

  // Either form. Hot loops should test is_dictionary() once instead.
  const StringRef& TextAt(size_t row) const {
    return is_dictionary() ? dictionary_->values<StringRef>()[codes()[row]]
                           : values<StringRef>()[row];
  }
  Value ValueAt(size_t row) const;

  // None of these copies text; the result shares this column's heap or dictionary.
  Column Flatten() const;
  Column Gather(RowSpan rows) const;
  Column Slice(size_t offset, size_t size) const;  // Shares the values too.

  // Of the values, the marks and the heap's own blocks; not of a dictionary.
  size_t EstimateBytes() const;

 private:
  size_t width() const { return is_dictionary() ? sizeof(uint32_t) : WidthOf(physical_); }

  Physical physical_ = Physical::kInt64;
  size_t size_ = 0;
  std::shared_ptr<void> values_;
  std::shared_ptr<uint8_t> nulls_;
  std::shared_ptr<const Column> dictionary_;
  std::shared_ptr<StringHeap> heap_;
};

}  // namespace stele
