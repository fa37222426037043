#include "libstore/segment/chunk_writer.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "libstore/column/hashing.h"
#include "libstore/column/ordering.h"
#include "libstore/encoding/dictionary.h"
#include "libstore/encoding/text_encoder.h"
#include "libstore/segment/format.h"
#include "libstore/segment/zone_key.h"

namespace stele {
namespace {

// The most text that statistics and zone maps keep of one value.
constexpr size_t kMaxBoundBytes = 64;

template <typename T>
struct Bounds {
  void Include(const T& value) {
    if (ValueLess(value, min)) min = value;
    if (ValueLess(max, value)) max = value;
  }

  T min;
  T max;
};

template <typename T>
Bounds<T> BoundsOf(std::span<const T> values, const uint8_t* nulls) {
  size_t i = 0;
  while (nulls != nullptr && nulls[i] != 0 && i + 1 < values.size()) ++i;
  Bounds<T> bounds = {values[i], values[i]};
  for (; i < values.size(); ++i) {
    if (nulls == nullptr || nulls[i] == 0) bounds.Include(values[i]);
  }
  return bounds;
}

void Record(Bounds<int64_t> bounds, ColumnStatistics& statistics) {
  statistics.min = Value::Integer(bounds.min);
  statistics.max = Value::Integer(bounds.max);
}

void Record(Bounds<Int128> bounds, ColumnStatistics& statistics) {
  statistics.min = Value::Integer(bounds.min);
  statistics.max = Value::Integer(bounds.max);
}

void Record(Bounds<double> bounds, ColumnStatistics& statistics) {
  statistics.min = Value::Real(bounds.min);
  statistics.max = Value::Real(bounds.max);
}

// Long bounds are cut between characters, and an upper one has a character raised to stay above.
void Record(const Bounds<StringRef>& bounds, ColumnStatistics& statistics) {
  const std::string_view min = bounds.min.view();
  size_t kept = std::min(min.size(), kMaxBoundBytes);
  while (kept != 0 && kept < min.size() && (min[kept] & 0xC0) == 0x80) --kept;
  statistics.min = Value::Text(std::string(min.substr(0, kept)));

  const std::string_view max = bounds.max.view();
  for (size_t i = kMaxBoundBytes; i + 1 < max.size(); ++i) {
    const auto byte = static_cast<uint8_t>(max[i]);
    const bool ends_character = (max[i + 1] & 0xC0) != 0x80;
    if (ends_character && byte != 0x7F && byte < 0xBF) {
      statistics.max = Value::Text(std::string(max.substr(0, i)) + static_cast<char>(byte + 1));
      return;
    }
  }
  statistics.max = Value::Text(std::string(max));
}

std::string_view ZonePrefix(const Bounds<StringRef>& bounds) {
  const std::string_view min = bounds.min.view().substr(0, kMaxBoundBytes);
  return {min.begin(), std::ranges::mismatch(min, bounds.max.view()).in1};
}

template <typename T>
std::string_view ZonePrefix(const Bounds<T>& /*bounds*/) {
  return {};
}

// Gives each NULL a value that costs nothing: empty text, or the number before it.
template <typename T>
void FillNulls(std::span<const T> values, const uint8_t* nulls, T* filled) {
  constexpr bool kIsText = std::is_same_v<T, StringRef>;
  const size_t first = std::find(nulls, nulls + values.size(), 0) - nulls;
  T filler = kIsText || first == values.size() ? T{} : values[first];
  for (size_t i = 0; i < values.size(); ++i) {
    filled[i] = nulls[i] != 0 ? filler : values[i];
    if constexpr (!kIsText) filler = filled[i];
  }
}

class ChunkWriter {
 public:
  ChunkWriter(const Column& column, EncodedChunk& chunk) : column_(column), chunk_(chunk) {
    chunk.statistics.rows = column.size();
  }

  template <typename T>
  void WriteNumbers() {
    const auto bounds = WritePages<T>(
        ChunkForm::kValues, {}, [&](size_t first, size_t) { return column_.values<T>() + first; },
        [&](std::span<const T> values, const uint8_t* nulls) -> Bounds<T> {
          if constexpr (std::is_same_v<T, int64_t>) {
            const IntegerProfile profile = EncodeValues(values, chunk_.body);
            return {profile.min, profile.max};
          } else {
            EncodeValues(values, chunk_.body);
            return BoundsOf(values, nulls);
          }
        });
    if (!bounds) return;
    Record(*bounds, chunk_.statistics);
    if constexpr (std::is_same_v<T, int64_t>) {
      if (SketchNarrowRange(*bounds)) return;
    }
    ForEachRow([&, values = column_.values<T>()](size_t row) { Sketch(values[row]); });
  }

  // REQUIRES: flat.
  void WriteText() {
    std::span values(column_.values<StringRef>(), column_.size());
    Array<StringRef> filled;
    if (column_.nulls() != nullptr) {
      filled.resize(values.size());
      FillNulls(values, column_.nulls(), filled.data());
      values = {filled.data(), filled.size()};
    }
    chunk_.statistics.text_bytes = TotalBytes(values);
    const TextEncoder encoder(values, chunk_.statistics.text_bytes);
    const size_t start = chunk_.body.size();
    if (encoder.symbols() != nullptr) encoder.symbols()->Write(chunk_.body);
    const auto bounds = WritePages<StringRef>(
        ChunkForm::kValues, SealBlock(chunk_.body, start),
        [&](size_t first, size_t) { return values.data() + first; },
        [&](std::span<const StringRef> page, const uint8_t* nulls) {
          encoder.Encode(page, chunk_.body);
          for (size_t i = 0; i < page.size(); ++i) {
            if (nulls == nullptr || nulls[i] == 0) Sketch(page[i]);
          }
          return BoundsOf(page, nulls);
        });
    if (bounds) Record(*bounds, chunk_.statistics);
  }

  // The entries follow as a chunk within this one, and give it their bounds and their sketch.
  void WriteDictionary(const Dictionary& dictionary) {
    PageScratch<int64_t> codes;
    WritePages<int64_t>(
        ChunkForm::kDictionaryCodes, {},
        [&](size_t first, size_t count) {
          const uint16_t* const unranked = dictionary.codes.data() + first;
          for (size_t i = 0; i < count; ++i) codes[i] = dictionary.ranks[unranked[i]];
          return codes.data();
        },
        [&](std::span<const int64_t> page, const uint8_t* /*nulls*/) -> Bounds<int64_t> {
          const IntegerProfile profile = EncodeValues(page, chunk_.body);
          return {profile.min, profile.max};
        });

    Column entries = Column::Allocate(Physical::kString, dictionary.entries.size());
    std::ranges::copy(dictionary.entries, entries.mutable_values<StringRef>());
    chunk_.directory.Put(static_cast<uint32_t>(entries.size()));
    ChunkWriter(entries, chunk_).WriteText();

    std::vector<uint32_t> sizes;
    for (const uint16_t rank : dictionary.ranks) sizes.push_back(dictionary.entries[rank].size());
    uint64_t text_bytes = 0;
    ForEachRow([&](size_t row) { text_bytes += sizes[dictionary.codes[row]]; });
    chunk_.statistics.text_bytes = text_bytes;
    chunk_.statistics.rows = column_.size();
  }

 private:
  // Writes the pages and the directory, and returns the bounds of what is not NULL.
  // `load(first row, count)` gives a page's values; `encode(values, nulls)` writes their stream and
  // returns their bounds.
  template <typename T, typename Load, typename Encode>
  std::optional<Bounds<T>> WritePages(ChunkForm form, BlockRef symbols, Load load, Encode encode) {
    std::vector<PageEntry> pages(PagesFor(column_.size()));
    std::vector<Bounds<T>> page_bounds;
    std::optional<Bounds<T>> bounds;
    Array<T> filled(column_.nulls() == nullptr ? 0 : kPageRows);
    for (size_t first = 0; PageEntry & page : pages) {
      page.rows = std::min(kPageRows, column_.size() - first);
      const size_t start = chunk_.body.size();
      std::span<const T> values(load(first, page.rows), page.rows);
      const uint8_t* const nulls = WriteNulls(first, page);
      if (nulls != nullptr) {
        FillNulls(values, nulls, filled.data());
        values = {filled.data(), page.rows};
      }
      const Bounds<T>& found = page_bounds.emplace_back(encode(values, nulls));
      page.block = SealBlock(chunk_.body, start);
      first += page.rows;
      if (page.nulls == page.rows) continue;
      if (!bounds) bounds = found;
      bounds->Include(found.min);
      bounds->Include(found.max);
    }

    const std::string_view prefix = bounds ? ZonePrefix(*bounds) : "";
    chunk_.directory.Put(form);
    chunk_.directory.Put(symbols);
    chunk_.directory.PutText(prefix);
    for (size_t i = 0; i < pages.size(); ++i) {
      pages[i].min = ZoneKey(page_bounds[i].min, prefix);
      pages[i].max = ZoneKey(page_bounds[i].max, prefix);
      chunk_.directory.Put(pages[i]);
    }
    return bounds;
  }

  // Returns the page's marks, or null if it has no NULL.
  const uint8_t* WriteNulls(size_t first, PageEntry& page) {
    if (column_.nulls() == nullptr) return nullptr;
    const uint8_t* const nulls = column_.nulls() + first;
    page.nulls = std::count(nulls, nulls + page.rows, 1);
    chunk_.statistics.nulls += page.nulls;
    if (page.nulls == 0) return nullptr;
    if (page.nulls != page.rows) {
      PageMask bits;
      FillBits(page.rows, bits.data(), [&](size_t i) { return nulls[i]; });
      chunk_.body.PutBytes(bits.data(), WordsFor(page.rows) * sizeof(uint64_t));
    }
    return nulls;
  }

  // Visits those that are not NULL.
  template <typename Visit>
  void ForEachRow(Visit visit) const {
    const uint8_t* const nulls = chunk_.statistics.nulls == 0 ? nullptr : column_.nulls();
    for (size_t row = 0, rows = column_.size(); row < rows; ++row) {
      if (nulls == nullptr || nulls[row] == 0) visit(row);
    }
  }

  template <typename T>
  void Sketch(const T& value) {
    chunk_.statistics.distinct.Add(HashValue(value));
  }

  // Hashes each distinct value once, when a table of them is small.
  bool SketchNarrowRange(Bounds<int64_t> bounds) {
    if (Int128{bounds.max} - bounds.min > column_.size() / 2) return false;
    Array<uint8_t> seen(bounds.max - bounds.min + 1, 0);
    ForEachRow([marks = seen.data(), values = column_.values<int64_t>(),
                min = bounds.min](size_t row) { marks[values[row] - min] = 1; });
    for (size_t i = 0; i < seen.size(); ++i) {
      if (seen[i] != 0) Sketch(bounds.min + static_cast<int64_t>(i));
    }
    return true;
  }

  const Column& column_;
  EncodedChunk& chunk_;
};

}  // namespace

EncodedChunk EncodeChunk(const Column& column) {
  EncodedChunk chunk;
  VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
    if constexpr (!std::is_same_v<T, StringRef>) {
      ChunkWriter(column, chunk).WriteNumbers<T>();
    } else if (const std::optional<Dictionary> dictionary = BuildDictionary(column)) {
      ChunkWriter(column, chunk).WriteDictionary(*dictionary);
    } else {
      ChunkWriter(column.Flatten(), chunk).WriteText();
    }
  });
  return chunk;
}

}  // namespace stele
