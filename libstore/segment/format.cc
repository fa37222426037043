#include "libstore/segment/format.h"

#include <algorithm>

#include "libstore/base/error.h"
#include "libstore/base/fetched_file.h"
#include "libstore/segment/segment_writer.h"

namespace stele {
namespace {

using Magic = std::array<char, 8>;
constexpr Magic kMagic = {'S', 'T', 'E', 'L', 'E', 'S', 'E', 'G'};
constexpr size_t kHeaderBytes = sizeof(Magic) + sizeof(uint32_t);
// The footer's size and checksum, then the header again.
constexpr size_t kTrailerBytes = 2 * sizeof(uint64_t) + kHeaderBytes;

constexpr uint8_t kStripedBloomKind = 1;

enum class ValueTag : uint8_t { kNull = 0, kInteger = 1, kReal = 2, kText = 3 };

template <typename T>
void PutList(const std::vector<T>& list, ByteWriter& out) {
  out.Put(static_cast<uint32_t>(list.size()));
  for (const T& item : list) out.Put(item);
}

template <typename T>
std::vector<T> GetList(ByteReader& bytes) {
  const size_t count = bytes.Get<uint32_t>();
  ByteReader items = bytes.TakePart(count * sizeof(T));
  std::vector<T> list(count);
  for (T& item : list) item = items.Get<T>();
  return list;
}

void PutValue(const Value& value, ByteWriter& out) {
  if (value.is_integer()) {
    out.Put(ValueTag::kInteger);
    out.Put(value.integer());
  } else if (value.is_real()) {
    out.Put(ValueTag::kReal);
    out.Put(value.real());
  } else if (value.is_text()) {
    out.Put(ValueTag::kText);
    out.PutText(value.text());
  } else {
    out.Put(ValueTag::kNull);
  }
}

Value GetValue(ByteReader& bytes) {
  const auto tag = bytes.Get<ValueTag>();
  if (tag == ValueTag::kInteger) return Value::Integer(bytes.Get<Int128>());
  if (tag == ValueTag::kReal) return Value::Real(bytes.Get<double>());
  if (tag == ValueTag::kText) return Value::Text(std::string(bytes.GetText()));
  bytes.Require(tag == ValueTag::kNull, "a value is of an unknown kind");
  return {};
}

// Each is a text, so that a reader can pass over a kind or a field that it does not know.
void PutSkipIndexes(const Footer& footer, ByteWriter& out) {
  out.Put(static_cast<uint32_t>(footer.skip_filters.size()));
  for (size_t i = 0; i < footer.skip_filters.size(); ++i) {
    const SkipIndex& index = footer.layout.skip_indexes[i];
    ByteWriter entry;
    entry.Put(kStripedBloomKind);
    entry.Put(index.column_id);
    entry.Put(index.gram_bytes);
    entry.Put(static_cast<uint8_t>(index.folds_case));
    entry.Put(index.false_positives);
    entry.Put(index.min_page_bytes);
    PutList(footer.skip_filters[i], entry);
    out.Put(static_cast<uint32_t>(entry.size()));
    out.PutBytes(entry.bytes());
  }
}

void GetSkipIndexes(ByteReader& bytes, Footer& footer) {
  for (auto left = bytes.Get<uint32_t>(); left != 0; --left) {
    ByteReader entry = bytes.TakePart(bytes.Get<uint32_t>());
    if (entry.Get<uint8_t>() != kStripedBloomKind) continue;
    footer.layout.skip_indexes.push_back({entry.Get<uint32_t>(), entry.Get<uint32_t>(),
                                          entry.Get<uint8_t>() != 0, entry.Get<double>(),
                                          entry.Get<uint32_t>()});
    footer.skip_filters.push_back(GetList<FilterGroupRef>(entry));
    entry.Require(footer.skip_filters.back().size() == FilterGroupsFor(footer.rows),
                  "an index does not fit its segment");
  }
}

void CheckHeader(const MappedFile& file) {
  const ByteSpan bytes = file.bytes();
  if (bytes.size() < kHeaderBytes + kTrailerBytes) {
    FailDamaged(file, bytes.size(), "the file is cut short");
  }
  FetchPart(file, 0, kHeaderBytes);
  FetchPart(file, bytes.size() - kTrailerBytes, kTrailerBytes);
  if (LoadUnaligned<Magic>(bytes.data()) != kMagic)
    FailDamaged(file, 0, "it is not a segment file");
  if (!std::ranges::equal(bytes.first(kHeaderBytes), bytes.last(kHeaderBytes))) {
    FailDamaged(file, bytes.size() - kHeaderBytes,
                "the file is cut short, or its two ends do not match");
  }
  const auto version = LoadUnaligned<uint32_t>(bytes.data() + sizeof(Magic));
  if (version > kSegmentFormatVersion) {
    Fail(ErrorCode::kUnsupported,
         "{}: segment format version {} is newer than this release reads ({}); upgrade Stele",
         file.path(), version, kSegmentFormatVersion);
  }
}

ByteReader CheckedAgainst(uint64_t checksum, const ByteReader& bytes) {
  bytes.Require(Checksum(bytes.rest()) == checksum, "a checksum does not match");
  return bytes;
}

bool IsConsistent(const Footer& footer) {
  const SegmentLayout& layout = footer.layout;
  const auto is_column = [&](size_t position) { return position < layout.columns.size(); };
  const size_t indexed = footer.sorted_by_primary_key() ? 0 : layout.primary_key.size();
  return footer.rows != 0 && footer.rows <= kMaxSegmentRows &&
         footer.columns.size() == layout.columns.size() &&
         footer.statistics.size() == layout.columns.size() &&
         std::ranges::all_of(layout.sort_key, is_column) &&
         std::ranges::all_of(layout.primary_key, is_column) &&
         footer.short_key.size() == layout.sort_key.size() && footer.key_fences.size() == indexed &&
         footer.key_index.size() == (indexed == 0 ? 0 : indexed + 1);
}

}  // namespace

ByteReader LocateBytes(const MappedFile& file, uint64_t offset, uint64_t size) {
  const ByteSpan bytes = file.bytes();
  if (UInt128{offset} + size + kDecoderOverread > bytes.size()) {
    FailDamaged(file, offset, "a block lies outside the file");
  }
  FetchPart(file, offset, size + kDecoderOverread);
  return {file, bytes.subspan(offset, size)};
}

ByteReader ReadBlock(const MappedFile& file, const BlockRef& block) {
  return CheckedAgainst(block.checksum, LocateBytes(file, block.offset, block.size));
}

bool Footer::sorted_by_primary_key() const {
  return layout.primary_key.size() <= layout.sort_key.size() &&
         std::equal(layout.primary_key.begin(), layout.primary_key.end(), layout.sort_key.begin());
}

void WriteHeader(ByteWriter& out) {
  out.Put(kMagic);
  out.Put(kSegmentFormatVersion);
}

void WriteFooter(const Footer& footer, ByteWriter& out) {
  const size_t start = out.size();
  out.Put(footer.rows);
  out.Put(static_cast<uint32_t>(footer.layout.columns.size()));
  for (const SegmentColumn& column : footer.layout.columns) {
    out.Put(column.id);
    out.Put(column.type.id);
    out.Put(column.type.precision);
    out.Put(column.type.scale);
    out.Put(column.type.length);
  }
  PutList(footer.layout.sort_key, out);
  PutList(footer.layout.primary_key, out);
  PutList(footer.columns, out);
  PutList(footer.statistics, out);
  PutList(footer.short_key, out);
  PutList(footer.key_index, out);
  PutList(footer.key_fences, out);
  out.Put(footer.key_filter_offset);
  PutSkipIndexes(footer, out);
  // Lets decoders overread, and reads as zeros and empty lists to a release with more fields.
  out.Put(std::array<std::byte, kDecoderOverread>{});

  const BlockRef block = SealBlock(out, start);
  out.Put(block.size);
  out.Put(block.checksum);
  WriteHeader(out);
}

Footer ReadFooter(const MappedFile& file) {
  CheckHeader(file);
  const ByteSpan before_trailer = file.bytes().first(file.bytes().size() - kTrailerBytes);
  ByteReader trailer(file, file.bytes().last(kTrailerBytes));
  const auto size = trailer.Get<uint64_t>();
  trailer.Require(size <= before_trailer.size(), "the footer lies outside the file");
  FetchPart(file, before_trailer.size() - size, size);
  ByteReader bytes = CheckedAgainst(trailer.Get<uint64_t>(), {file, before_trailer.last(size)});

  Footer footer;
  footer.rows = bytes.Get<uint32_t>();
  for (auto left = bytes.Get<uint32_t>(); left != 0; --left) {
    SegmentColumn& column = footer.layout.columns.emplace_back();
    column.id = bytes.Get<uint32_t>();
    column.type = {bytes.Get<TypeId>(), bytes.Get<uint8_t>(), bytes.Get<uint8_t>(),
                   bytes.Get<uint32_t>()};
  }
  footer.layout.sort_key = GetList<size_t>(bytes);
  footer.layout.primary_key = GetList<size_t>(bytes);
  footer.columns = GetList<ChunkRef>(bytes);
  footer.statistics = GetList<BlockRef>(bytes);
  footer.short_key = GetList<ChunkRef>(bytes);
  footer.key_index = GetList<ChunkRef>(bytes);
  footer.key_fences = GetList<ChunkRef>(bytes);
  footer.key_filter_offset = bytes.Get<uint64_t>();
  GetSkipIndexes(bytes, footer);
  bytes.Require(IsConsistent(footer), "the footer contradicts itself");
  return footer;
}

void WriteStatistics(const ColumnStatistics& statistics, ByteWriter& out) {
  out.Put(statistics.rows);
  out.Put(statistics.nulls);
  out.Put(statistics.text_bytes);
  PutValue(statistics.min, out);
  PutValue(statistics.max, out);
  out.Put(statistics.distinct.registers());
}

ColumnStatistics ReadStatistics(ByteReader bytes) {
  ColumnStatistics statistics;
  statistics.rows = bytes.Get<uint64_t>();
  statistics.nulls = bytes.Get<uint64_t>();
  statistics.text_bytes = bytes.Get<uint64_t>();
  statistics.min = GetValue(bytes);
  statistics.max = GetValue(bytes);
  statistics.distinct = DistinctSketch(bytes.Get<DistinctSketch::Registers>());
  return statistics;
}

}  // namespace stele
