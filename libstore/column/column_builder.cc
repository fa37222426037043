#include "libstore/column/column_builder.h"

#include <utility>

namespace stele {

size_t ColumnBuilder::EstimateBytes() const {
  return values_.size() + nulls_.size() + heap_.allocated_bytes();
}

template <typename RowAt>
void ColumnBuilder::AppendRows(const Column& source, size_t count, RowAt row_at) {
  values_.resize((size_ + count) * WidthOf(physical_));
  VisitPhysical(physical_, [&]<typename T>(std::type_identity<T>) {
    T* __restrict const target = reinterpret_cast<T*>(values_.data()) + size_;
    if constexpr (std::is_same_v<T, StringRef>) {
      size_t long_bytes = 0;
      for (size_t i = 0; i < count; ++i) {
        target[i] = source.TextAt(row_at(i));
        long_bytes += target[i].is_inline() ? 0 : target[i].size();
      }
      if (long_bytes == 0) return;
      char* text = heap_.Allocate(long_bytes);
      for (size_t i = 0; i < count; ++i) {
        if (target[i].is_inline()) continue;
        const uint32_t size = target[i].size();
        std::memcpy(text, target[i].data(), size);
        target[i].MoveTo(text);
        text += size;
      }
    } else {
      const T* const values = source.values<T>();
      for (size_t i = 0; i < count; ++i) target[i] = values[row_at(i)];
    }
  });
  if (const uint8_t* const marks = source.nulls(); marks != nullptr) {
    nulls_.resize(size_, 0);
    nulls_.resize(size_ + count);
    uint8_t* __restrict const target = nulls_.data() + size_;
    for (size_t i = 0; i < count; ++i) target[i] = marks[row_at(i)];
  } else if (!nulls_.empty()) {
    nulls_.resize(size_ + count, 0);
  }
  size_ += count;
}

void ColumnBuilder::Append(const Value& value) { Append(Column::Repeat(physical_, value, 1)); }

void ColumnBuilder::Append(const Column& source) {
  AppendRows(source, source.size(), [](size_t i) { return i; });
}

void ColumnBuilder::Append(const Column& source, RowSpan rows) {
  AppendRows(source, rows.size(), [rows](size_t i) { return rows[i]; });
}

Column ColumnBuilder::Finish() {
  if (size_ == 0) return Column::Allocate(physical_, 0);
  Column column = Column::Adopt(physical_, std::exchange(size_, 0), values_.TakeBuffer());
  if (!nulls_.empty()) column.AdoptNulls(nulls_.TakeBuffer());
  if (physical_ == Physical::kString) column.mutable_heap() = std::exchange(heap_, StringHeap());
  return column;
}

}  // namespace stele
