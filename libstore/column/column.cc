#include "libstore/column/column.h"

#include <algorithm>
#include <cstring>

namespace stele {
namespace {

template <typename T>
std::shared_ptr<T> Share(Buffer buffer) {
  T* const data = buffer.as<T>();
  return {std::make_shared<Buffer>(std::move(buffer)), data};
}

template <typename T>
void GatherValues(const T* __restrict source, RowSpan rows, T* __restrict target) {
  const uint32_t* const positions = rows.data();
  const size_t count = rows.size();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) target[i] = source[positions[i]];
}

}  // namespace

Column Column::Allocate(Physical physical, size_t size) {
  return Adopt(physical, size, Buffer(size * WidthOf(physical)));
}

Column Column::Adopt(Physical physical, size_t size, Buffer values) {
  Column column;
  column.physical_ = physical;
  column.size_ = size;
  column.values_ = Share<void>(std::move(values));
  return column;
}

Column Column::AllocateCodes(std::shared_ptr<const Column> dictionary, size_t size) {
  Column column = Adopt(Physical::kString, size, Buffer(size * sizeof(uint32_t)));
  column.dictionary_ = std::move(dictionary);
  return column;
}

Column Column::Repeat(Physical physical, const Value& value, size_t size) {
  Column column = Allocate(physical, size);
  if (value.is_null()) {
    std::memset(column.values_.get(), 0, size * WidthOf(physical));
    std::memset(column.AllocateNulls(), 1, size);
    return column;
  }
  VisitPhysical(physical, [&]<typename T>(std::type_identity<T>) {
    T held;
    if constexpr (std::is_same_v<T, StringRef>) {
      held = column.mutable_heap().Copy(value.text());
    } else if constexpr (std::is_same_v<T, double>) {
      held = value.real();
    } else {
      held = static_cast<T>(value.integer());
    }
    std::fill_n(column.mutable_values<T>(), size, held);
  });
  return column;
}

uint8_t* Column::AllocateNulls() {
  AdoptNulls(Buffer(size_));
  std::memset(nulls_.get(), 0, size_);
  return nulls_.get();
}

void Column::AdoptNulls(Buffer marks) { nulls_ = Share<uint8_t>(std::move(marks)); }

StringHeap& Column::mutable_heap() {
  if (heap_ == nullptr) heap_ = std::make_shared<StringHeap>();
  return *heap_;
}

Value Column::ValueAt(size_t row) const {
  if (IsNull(row)) return {};
  switch (physical_) {
    case Physical::kInt64:
      return Value::Integer(values<int64_t>()[row]);
    case Physical::kInt128:
      return Value::Integer(values<Int128>()[row]);
    case Physical::kDouble:
      return Value::Real(values<double>()[row]);
    case Physical::kString:
      break;
  }
  return Value::Text(std::string(TextAt(row).view()));
}

Column Column::Flatten() const {
  if (!is_dictionary()) return *this;
  Column flat = Allocate(Physical::kString, size_);
  GatherValues(dictionary_->values<StringRef>(), {codes(), size_},
               flat.mutable_values<StringRef>());
  flat.heap_ = dictionary_->heap_;
  flat.nulls_ = nulls_;
  return flat;
}

Column Column::Gather(RowSpan rows) const {
  Column gathered = Adopt(physical_, rows.size(), Buffer(rows.size() * width()));
  gathered.dictionary_ = dictionary_;
  gathered.heap_ = heap_;
  if (is_dictionary()) {
    GatherValues(codes(), rows, gathered.mutable_codes());
  } else {
    VisitPhysical(physical_, [&]<typename T>(std::type_identity<T>) {
      GatherValues(values<T>(), rows, gathered.mutable_values<T>());
    });
  }
  if (nulls_ != nullptr) {
    gathered.AdoptNulls(Buffer(rows.size()));
    GatherValues(nulls(), rows, gathered.nulls_.get());
  }
  return gathered;
}

Column Column::Slice(size_t offset, size_t size) const {
  Column slice = *this;
  slice.size_ = size;
  slice.values_ = {values_, static_cast<std::byte*>(values_.get()) + offset * width()};
  if (nulls_ != nullptr) slice.nulls_ = {nulls_, nulls_.get() + offset};
  return slice;
}

size_t Column::EstimateBytes() const {
  return size_ * (width() + (nulls_ != nullptr ? 1 : 0)) +
         (heap_ != nullptr ? heap_->allocated_bytes() : 0);
}

}  // namespace stele
