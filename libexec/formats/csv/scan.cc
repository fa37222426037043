#include "libexec/formats/csv/scan.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "libexec/formats/csv/scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stele::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlockBytes = 64;

// One bit per byte of a block.
struct BlockMarks {
  uint64_t line_ends;
  uint64_t row_ends;
  uint64_t field_ends;  // Row ends included.
  uint64_t non_ascii;
};

// Classifies a text's blocks, which must be asked for in order.
class BlockScanner {
 public:
  BlockScanner(std::string_view text, CsvDialect dialect) : text_(text), dialect_(dialect) {}

  bool in_quotes() const { return in_quotes_ != 0; }

  HWY_INLINE BlockMarks Scan(size_t offset) {
    const char* const block = text_.data() + offset;
    const size_t left = text_.size() - offset;
    const uint64_t present = left >= kBlockBytes ? ~uint64_t{0} : (uint64_t{1} << left) - 1;
    uint64_t line_ends = Find(block, '\n') & present;
    if (const uint64_t returns = Find(block, '\r') & present; returns != 0) {
      const uint64_t feed_follows = left > kBlockBytes && block[kBlockBytes] == '\n' ? 1 : 0;
      line_ends |= returns & ~(line_ends >> 1 | feed_follows << 63);
    }
    const uint64_t separators = Find(block, dialect_.separator) & present;
    const uint64_t ends = separators | line_ends;

    uint64_t before_opener = ends;
    if (dialect_.padded) {
      before_opener |= Find(block, ' ') & (separators << 1 | after_separator_);
      after_separator_ = separators >> 63;
    }
    uint64_t quotes = Find(block, '"') & present;
    uint64_t quoted = in_quotes_;
    while (quotes != 0) {
      quoted = PrefixXor(quotes) ^ in_quotes_;
      // The second quote of a doubled pair reopens the field. Any other misplaced opener is text.
      const uint64_t strays = quotes & quoted & ~((before_opener | quotes) << 1 | may_open_);
      if (strays == 0) break;
      quotes ^= strays & (0 - strays);
      quoted = in_quotes_;
    }
    may_open_ = (before_opener | quotes) >> 63;
    in_quotes_ = 0 - (quoted >> 63);
    return {line_ends, line_ends & ~quoted, ends & ~quoted, FindNonAscii(block) & present};
  }

 private:
  using Bytes = hn::CappedTag<int8_t, kBlockBytes>;

  static HWY_INLINE uint64_t ToBits(hn::Mask<Bytes> mask) {
    uint64_t bits = 0;
    hn::StoreMaskBits(Bytes(), mask, reinterpret_cast<uint8_t*>(&bits));
    return bits;
  }
  static HWY_INLINE hn::Vec<Bytes> LoadAt(const char* bytes) {
    return hn::LoadU(Bytes(), reinterpret_cast<const int8_t*>(bytes));
  }
  static HWY_INLINE uint64_t Find(const char* block, char wanted) {
    uint64_t bits = 0;
    for (size_t i = 0; i < kBlockBytes; i += hn::Lanes(Bytes())) {
      bits |= ToBits(hn::Eq(LoadAt(block + i), hn::Set(Bytes(), static_cast<int8_t>(wanted)))) << i;
    }
    return bits;
  }
  static HWY_INLINE uint64_t FindNonAscii(const char* block) {
    uint64_t bits = 0;
    for (size_t i = 0; i < kBlockBytes; i += hn::Lanes(Bytes())) {
      bits |= ToBits(hn::Lt(LoadAt(block + i), hn::Zero(Bytes()))) << i;
    }
    return bits;
  }
  // Sets the bits from each odd-numbered set bit up to the next one.
  static HWY_INLINE uint64_t PrefixXor(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }

  std::string_view text_;
  CsvDialect dialect_;
  // What the previous block's last byte means for this one's first.
  uint64_t in_quotes_ = 0;  // All ones or none.
  uint64_t may_open_ = 1;
  uint64_t after_separator_ = 0;
};

CsvExtent MeasureRows(std::string_view text, CsvDialect dialect, size_t enough_rows) {
  BlockScanner scanner(text, dialect);
  size_t rows = 0;
  size_t lines = 0;
  // The last block in which a row ends.
  size_t last_offset = 0;
  size_t last_lines_before = 0;
  uint64_t last_row_ends = 0;
  uint64_t last_line_ends = 0;
  for (size_t offset = 0; offset < text.size() && rows < enough_rows; offset += kBlockBytes) {
    const BlockMarks marks = scanner.Scan(offset);
    // Arithmetic, since whether a block ends a row is unpredictable.
    const uint64_t keep = uint64_t{marks.row_ends != 0} - 1;
    last_offset = (last_offset & keep) | (offset & ~keep);
    last_lines_before = (last_lines_before & keep) | (lines & ~keep);
    last_row_ends = (last_row_ends & keep) | marks.row_ends;
    last_line_ends = (last_line_ends & keep) | (marks.line_ends & ~keep);
    rows += hwy::PopCount(marks.row_ends);
    lines += hwy::PopCount(marks.line_ends);
  }
  if (rows == 0) return {.ends_in_quotes = scanner.in_quotes()};
  const int beyond = std::countl_zero(last_row_ends);
  return {.bytes = last_offset + kBlockBytes - static_cast<size_t>(beyond),
          .rows = rows,
          .lines = last_lines_before + hwy::PopCount(last_line_ends << beyond),
          .ends_in_quotes = scanner.in_quotes()};
}

// Writes entry(bit) for each set bit. It works in groups and may write garbage past the last, which
// spares a mispredicted branch per block.
template <size_t kGroup, typename Entry>
HWY_INLINE uint32_t* Expand(uint64_t bits, uint32_t* out, Entry entry) {
  uint32_t* const end = out + hwy::PopCount(bits);
  do {
    for (size_t i = 0; i < kGroup; ++i) {
      out[i] = entry(bits);
      bits &= bits - 1;
      asm("" : "+r"(bits) : : "memory");  // Gathering the entries into a vector would be slower.
    }
    out += kGroup;
  } while (bits != 0);
  return end;
}

// Writes `base` plus the place of each set bit, and may write garbage past the last.
HWY_INLINE uint32_t* ListOffsets(uint64_t bits, uint32_t base, uint32_t* out) {
#if HWY_TARGET <= HWY_AVX3
  const hn::FixedTag<uint32_t, 16> lanes;
  for (uint32_t first = 0; first < kBlockBytes; first += 16) {
    const uint64_t part = bits >> first & 0xFFFF;
    const auto mask = hn::LoadMaskBits(lanes, reinterpret_cast<const uint8_t*>(&part));
    const auto offsets = hn::Add(hn::Iota(lanes, first), hn::Set(lanes, base));
    hn::StoreU(hn::Compress(offsets, mask), lanes, out);
    out += hwy::PopCount(part);
  }
  return out;
#else
  return Expand<14>(bits, out, [&](uint64_t rest) HWY_ATTR {
    return base + static_cast<uint32_t>(std::countr_zero(rest));
  });
#endif
}

void Tokenize(std::string_view text, CsvDialect dialect, CsvTokens& tokens) {
  constexpr size_t kStretchBytes = 64 * kBlockBytes;
  constexpr size_t kMostEntries = kStretchBytes + kBlockBytes;
  Array<uint32_t>& field_ends = tokens.field_ends;
  Array<uint32_t>& row_ends = tokens.row_ends;
  field_ends.clear();
  field_ends.push_back(~uint32_t{0});
  row_ends.clear();
  row_ends.push_back(0);
  tokens.too_many_fields = false;

  BlockScanner scanner(text, dialect);
  uint64_t non_ascii = 0;
  for (size_t offset = 0; offset < text.size() && !tokens.too_many_fields;) {
    field_ends.reserve(field_ends.size() + kMostEntries);
    row_ends.reserve(row_ends.size() + kMostEntries);
    const uint32_t* const first_field = field_ends.data() + 1;
    uint32_t* next_field = field_ends.end();
    uint32_t* next_row = row_ends.end();
    const size_t stop = HWY_MIN(text.size(), offset + kStretchBytes);
    for (; offset < stop; offset += kBlockBytes) {
      const BlockMarks marks = scanner.Scan(offset);
      non_ascii |= marks.non_ascii;
      const auto fields_before = static_cast<uint32_t>(next_field - first_field);
      next_row = Expand<2>(marks.row_ends, next_row, [&](uint64_t bits) HWY_ATTR {
        return fields_before +
               static_cast<uint32_t>(hwy::PopCount(marks.field_ends & (bits ^ (bits - 1))));
      });
      next_field = ListOffsets(marks.field_ends, static_cast<uint32_t>(offset), next_field);
    }
    field_ends.resize(static_cast<size_t>(next_field - field_ends.data()));
    row_ends.resize(static_cast<size_t>(next_row - row_ends.data()));
    tokens.too_many_fields = field_ends.size() - row_ends.back() > kMaxCsvFields;
  }
  tokens.is_ascii = non_ascii == 0;
}

}  // namespace
}  // namespace stele::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stele {

HWY_EXPORT(MeasureRows);
HWY_EXPORT(Tokenize);

CsvExtent MeasureCsvRows(std::string_view text, CsvDialect dialect, size_t enough_rows) {
  return HWY_DYNAMIC_DISPATCH(MeasureRows)(text, dialect, enough_rows);
}

void TokenizeCsv(std::string_view text, CsvDialect dialect, CsvTokens& tokens) {
  HWY_DYNAMIC_DISPATCH(Tokenize)(text, dialect, tokens);
}

}  // namespace stele
#endif
