// A batch is its numbers of rows and columns, and then each column: its form, the NULL marks if
// any, and the values. Integers, codes and the lengths of text are distances from the least, in as
// few bytes as hold them.

#include "libexec/operators/batch_bytes.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr uint8_t kHasNulls = 1;
constexpr uint8_t kHasDictionary = 2;

// A width of 0 is not visited.
template <typename Visit>
void VisitWidth(size_t width, const Visit& visit) {
  if (width == 1) return visit(uint8_t{});
  if (width == 2) return visit(uint16_t{});
  if (width == 4) return visit(uint32_t{});
  if (width == 8) return visit(uint64_t{});
  WireReader::Require(width == 0);
}

template <typename ValueAt>
void WriteIntegers(size_t rows, ValueAt value_at, ByteWriter& out) {
  int64_t least = value_at(0);
  int64_t greatest = least;
  for (size_t i = 0; i < rows; ++i) {
    least = std::min(least, value_at(i));
    greatest = std::max(greatest, value_at(i));
  }
  const auto origin = static_cast<uint64_t>(least);
  const size_t bytes = (std::bit_width(static_cast<uint64_t>(greatest) - origin) + 7) / 8;
  const auto width = static_cast<uint8_t>(bytes == 0 ? 0 : std::bit_ceil(bytes));
  out.Put(origin);
  out.Put(width);
  std::byte* __restrict const target = out.Extend(rows * width);
  VisitWidth(width, [=]<typename Narrow>(Narrow) {
    for (size_t i = 0; i < rows; ++i) {
      const auto distance = static_cast<Narrow>(static_cast<uint64_t>(value_at(i)) - origin);
      std::memcpy(target + i * sizeof distance, &distance, sizeof distance);
    }
  });
}

// Writes every kStride'th Word of `target`.
template <typename Word, size_t kStride = 1>
void ReadIntegers(WireReader& in, size_t rows, void* target) {
  auto* __restrict const bytes = static_cast<char*>(target);
  const auto least = in.Get<uint64_t>();
  const size_t width = in.Get<uint8_t>();
  const char* const source = in.Take(rows * width);
  const auto store = [=](size_t i, uint64_t distance) {
    const auto value = static_cast<Word>(least + distance);
    std::memcpy(bytes + i * kStride * sizeof value, &value, sizeof value);
  };
  for (size_t i = 0; width == 0 && i < rows; ++i) store(i, 0);
  VisitWidth(width, [=]<typename Narrow>(Narrow) {
    for (size_t i = 0; i < rows; ++i) store(i, LoadUnaligned<Narrow>(source + i * sizeof(Narrow)));
  });
}

void WriteTexts(const Column& flat, ByteWriter& out) {
  const std::span texts(flat.values<StringRef>(), flat.size());
  WriteIntegers(
      texts.size(), [=](size_t i) { return int64_t{texts[i].size()}; }, out);
  size_t bytes = 0;
  for (const StringRef& text : texts) bytes += text.size();
  std::byte* next = out.Extend(bytes);
  for (const StringRef& text : texts) {
    // Inline text is copied whole, into the padding at worst.
    text.is_inline() ? std::memcpy(next, text.data(), StringRef::kInlineBytes)
                     : std::memcpy(next, text.data(), text.size());
    next += text.size();
  }
}

Column ReadTexts(WireReader& in, size_t rows, const std::shared_ptr<const void>& owner) {
  Array<uint32_t> sizes(rows);
  ReadIntegers<uint32_t>(in, rows, sizes.data());
  size_t bytes = 0;
  uint32_t longest = 0;
  for (const uint32_t size : sizes) {
    bytes += size;
    longest = std::max(longest, size);
  }
  const char* next = in.Take(bytes);
  std::shared_ptr<const void> holder = owner;
  if (holder == nullptr) {
    const auto copy = std::make_shared<const Buffer>(bytes + 1);
    next = static_cast<const char*>(std::memcpy(copy->as<char>(), next, bytes));
    holder = copy;
  }
  Column column = Column::Allocate(Physical::kString, rows);
  auto* const texts = column.mutable_values<StringRef>();
  for (size_t i = 0; i < rows; next += sizes[i++]) texts[i] = StringRef::FromPadded(next, sizes[i]);
  if (longest > StringRef::kInlineBytes) column.mutable_heap().Retain(std::move(holder));
  return column;
}

void WriteColumn(const Column& column, ByteWriter& out) {
  const size_t rows = column.size();
  const bool keeps_codes = column.is_dictionary() && column.dictionary()->size() <= rows / 2;
  out.Put(column.physical());
  out.Put<uint8_t>((column.nulls() != nullptr ? kHasNulls : 0) |
                   (keeps_codes ? kHasDictionary : 0));
  if (column.nulls() != nullptr) out.PutBytes(column.nulls(), rows);
  if (keeps_codes) {
    out.Put(static_cast<uint32_t>(column.dictionary()->size()));
    WriteTexts(*column.dictionary(), out);
    WriteIntegers(
        rows, [codes = column.codes()](size_t i) { return int64_t{codes[i]}; }, out);
  } else if (column.physical() == Physical::kString) {
    WriteTexts(column.Flatten(), out);
  } else if (column.physical() == Physical::kInt128) {
    for (const size_t half : {0, 8}) {
      const char* const halves = column.values<char>() + half;
      WriteIntegers(
          rows, [=](size_t i) { return LoadUnaligned<int64_t>(halves + 16 * i); }, out);
    }
  } else if (column.physical() == Physical::kDouble) {
    out.PutBytes(column.values<double>(), 8 * rows);
  } else {
    WriteIntegers(
        rows, [values = column.values<int64_t>()](size_t i) { return values[i]; }, out);
  }
}

Column ReadCodes(WireReader& in, size_t rows, const std::shared_ptr<const void>& owner) {
  const size_t entries = in.Get<uint32_t>();
  WireReader::Require(entries <= rows);
  Column column =
      Column::AllocateCodes(std::make_shared<Column>(ReadTexts(in, entries, owner)), rows);
  ReadIntegers<uint32_t>(in, rows, column.mutable_codes());
  WireReader::Require(std::ranges::max(RowSpan(column.codes(), rows)) < entries);
  return column;
}

Column ReadNumbers(WireReader& in, size_t rows, Physical physical) {
  WireReader::Require(physical < Physical::kString);
  Column column = Column::Allocate(physical, rows);
  char* const values = column.mutable_values<char>();
  if (physical == Physical::kInt128) {
    for (const size_t half : {0, 8}) ReadIntegers<uint64_t, 2>(in, rows, values + half);
  } else if (physical == Physical::kDouble) {
    std::memcpy(values, in.Take(8 * rows), 8 * rows);
  } else {
    ReadIntegers<uint64_t>(in, rows, values);
  }
  return column;
}

Column ReadColumn(WireReader& in, size_t rows, const std::shared_ptr<const void>& owner) {
  const auto physical = in.Get<Physical>();
  const auto flags = in.Get<uint8_t>();
  const char* const marks = (flags & kHasNulls) != 0 ? in.Take(rows) : nullptr;
  Column column = physical != Physical::kString   ? ReadNumbers(in, rows, physical)
                  : (flags & kHasDictionary) != 0 ? ReadCodes(in, rows, owner)
                                                  : ReadTexts(in, rows, owner);
  if (marks != nullptr) {
    std::transform(marks, marks + rows, column.AllocateNulls(), [](char mark) { return mark & 1; });
  }
  return column;
}

}  // namespace

void WireReader::FailMalformed() {
  Fail(ErrorCode::kIo, "a message from another node, or a temporary file, is malformed");
}

void WriteBatch(const Batch& rows, ByteWriter& out) {
  out.Put(static_cast<uint32_t>(rows.rows));
  out.Put(static_cast<uint32_t>(rows.columns.size()));
  for (const Column& column : rows.columns) WriteColumn(column, out);
}

Batch ReadBatch(WireReader& in, const std::shared_ptr<const void>& owner) {
  Batch rows{{}, in.Get<uint32_t>()};
  WireReader::Require(rows.rows != 0 && rows.rows <= kBatchRows);
  const size_t columns = in.GetCount();
  for (size_t c = 0; c < columns; ++c) rows.columns.push_back(ReadColumn(in, rows.rows, owner));
  return rows;
}

}  // namespace stele
