#include "libstore/table/packed_rows.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "libstore/encoding/bytes.h"

namespace stele {
namespace {

// Integers, and the lengths of text, are kept as differences from `base` of `width` bytes each.
struct [[gnu::packed]] ColumnHead {
  int64_t base = 0;
  uint8_t width = 0;
  Physical physical = Physical::kInt64;
  bool has_nulls = false;
};

template <typename Visitor>
void VisitWidth(size_t width, Visitor visit) {
  if (width == 1) return visit(uint8_t{});
  if (width == 2) return visit(uint16_t{});
  if (width == 4) return visit(uint32_t{});
  visit(uint64_t{});
}

// `scratch` has room for the numbers, which are number_at(0) ... number_at(count - 1).
template <typename NumberAt>
void PackNumbers(size_t count, NumberAt number_at, int64_t* __restrict scratch, ColumnHead& head,
                 ByteWriter& out) {
  int64_t min = std::numeric_limits<int64_t>::max();
  int64_t max = std::numeric_limits<int64_t>::min();
  for (size_t i = 0; i < count; ++i) {
    scratch[i] = number_at(i);
    min = std::min(min, scratch[i]);
    max = std::max(max, scratch[i]);
  }
  const auto base = static_cast<uint64_t>(min);
  const uint64_t range = static_cast<uint64_t>(max) - base;
  head.base = min;
  head.width = range <= UINT8_MAX ? 1 : range <= UINT16_MAX ? 2 : range <= UINT32_MAX ? 4 : 8;
  std::byte* __restrict const target = out.Extend(count * head.width);
  VisitWidth(head.width, [=]<typename Narrow>(Narrow) {
    for (size_t i = 0; i < count; ++i) {
      const auto difference = static_cast<Narrow>(static_cast<uint64_t>(scratch[i]) - base);
      std::memcpy(target + i * sizeof difference, &difference, sizeof difference);
    }
  });
}

// Calls take(i, number) for each.
template <typename Take>
void UnpackNumbers(const ColumnHead& head, const std::byte* source, size_t count, Take take) {
  const auto base = static_cast<uint64_t>(head.base);
  VisitWidth(head.width, [&]<typename Narrow>(Narrow) {
    for (size_t i = 0; i < count; ++i) {
      take(i, static_cast<int64_t>(base + LoadUnaligned<Narrow>(source + i * sizeof(Narrow))));
    }
  });
}

template <typename T>
void PackWhole(const T* values, RowSpan rows, ByteWriter& out) {
  std::byte* __restrict const target = out.Extend(rows.size() * sizeof(T));
  for (size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(target + i * sizeof(T), &values[rows[i]], sizeof(T));
  }
}

void PackText(const StringRef* values, RowSpan rows, int64_t* scratch, ColumnHead& head,
              ByteWriter& out) {
  size_t bytes = 0;
  const auto size_at = [&](size_t i) {
    bytes += values[rows[i]].size();
    return values[rows[i]].size();
  };
  PackNumbers(rows.size(), size_at, scratch, head, out);
  std::byte* target = out.Extend(bytes);
  for (const uint32_t row : rows) {
    const StringRef text = values[row];
    if (text.is_inline()) {
      std::memcpy(target, text.data(),
                  StringRef::kInlineBytes);  // The next one overwrites the rest.
    } else {
      std::memcpy(target, text.data(), text.size());
    }
    target += text.size();
  }
}

// REQUIRES: `column` is flat.
void PackColumn(const Column& column, RowSpan rows, int64_t* scratch, ByteWriter& out) {
  const size_t start = out.size();
  ColumnHead head{.physical = column.physical(), .has_nulls = column.nulls() != nullptr};
  out.Put(head);
  if (head.has_nulls) PackWhole(column.nulls(), rows, out);
  VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
    const T* const values = column.values<T>();
    if constexpr (std::is_same_v<T, int64_t>) {
      PackNumbers(
          rows.size(), [=](size_t i) { return values[rows[i]]; }, scratch, head, out);
    } else if constexpr (std::is_same_v<T, StringRef>) {
      PackText(values, rows, scratch, head, out);
    } else {
      PackWhole(values, rows, out);
    }
  });
  out.Overwrite(start, head);
}

template <typename T>
void UnpackValues(const ColumnHead& head, const std::byte* source, size_t count,
                  T* __restrict target) {
  if constexpr (std::is_same_v<T, int64_t>) {
    UnpackNumbers(head, source, count, [=](size_t i, int64_t number) { target[i] = number; });
  } else if constexpr (std::is_same_v<T, StringRef>) {
    const char* text = reinterpret_cast<const char*>(source) + count * head.width;
    UnpackNumbers(head, source, count, [&](size_t i, int64_t size) {
      target[i] = StringRef::FromPadded(text, static_cast<uint32_t>(size));
      text += size;
    });
  } else {
    std::memcpy(target, source, count * sizeof(T));
  }
}

}  // namespace

std::vector<PackedRows> PackedRows::Pack(const Batch& source, std::span<const RowSpan> selections) {
  const size_t columns = source.columns.size();
  std::vector<ByteWriter> writers(selections.size());
  for (ByteWriter& writer : writers) writer.Extend(columns * sizeof(size_t));
  Array<int64_t> scratch(source.rows);
  // Column by column, so that each is read from memory once.
  for (size_t c = 0; c < columns; ++c) {
    const Column flat = source.columns[c].Flatten();
    for (size_t s = 0; s < selections.size(); ++s) {
      writers[s].Overwrite(c * sizeof(size_t), writers[s].size());
      PackColumn(flat, selections[s], scratch.data(), writers[s]);
    }
  }
  std::vector<PackedRows> packed(selections.size());
  for (size_t s = 0; s < selections.size(); ++s) {
    const ByteWriter writer = std::move(writers[s]);
    packed[s].columns_ = columns;
    packed[s].rows_ = selections[s].size();
    packed[s].bytes_ = Buffer(writer.size());
    std::memcpy(packed[s].bytes_.as<void>(), writer.bytes().data(), writer.size());
  }
  return packed;
}

Column PackedRows::Unpack(const std::shared_ptr<const std::vector<PackedRows>>& parts,
                          size_t column) {
  const auto has_column = [=](const PackedRows& part) { return column < part.columns_; };
  const Physical physical =
      LoadUnaligned<ColumnHead>(std::ranges::find_if(*parts, has_column)->StartOf(column)).physical;
  size_t rows = 0;
  for (const PackedRows& part : *parts) rows += part.rows_;
  Column whole = Column::Allocate(physical, rows);
  if (physical == Physical::kString) whole.mutable_heap().Retain(parts);
  uint8_t* nulls = nullptr;
  size_t end = 0;
  for (const PackedRows& part : *parts) {
    const size_t first = std::exchange(end, end + part.rows_);
    if (!has_column(part)) {
      const size_t width = WidthOf(physical);
      std::memset(whole.mutable_values<std::byte>() + first * width, 0, part.rows_ * width);
      continue;
    }
    const std::byte* source = part.StartOf(column);
    const auto head = LoadUnaligned<ColumnHead>(source);
    source += sizeof head;
    if (head.has_nulls) {
      if (nulls == nullptr) nulls = whole.AllocateNulls();
      std::memcpy(nulls + first, source, part.rows_);
      source += part.rows_;
    }
    VisitPhysical(physical, [&]<typename T>(std::type_identity<T>) {
      UnpackValues(head, source, part.rows_, whole.mutable_values<T>() + first);
    });
  }
  return whole;
}

}  // namespace stele
