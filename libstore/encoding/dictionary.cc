#include "libstore/encoding/dictionary.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "libstore/column/hashing.h"
#include "libstore/encoding/bytes.h"

namespace stele {
namespace {

constexpr size_t kMaxEntries = 65535;
// A column is given up on when nearly all of this many first values differ.
constexpr size_t kProbeRows = 4096;
constexpr size_t kMaxProbeEntries = kProbeRows * 97 / 100;

// Three words that tell apart any two values of up to kExactBytes, and are a hash of longer ones.
struct Fingerprint {
  static constexpr size_t kExactBytes = 20;

  Fingerprint() = default;
  explicit Fingerprint(const StringRef& text) : head(text.head_word()), middle(text.tail_word()) {
    if (text.is_inline()) return;
    middle =
        text.size() <= kExactBytes ? LoadUnaligned<uint64_t>(text.data() + 4) : HashValue(text);
    tail = LoadUnaligned<uint64_t>(text.data() + text.size() - 8);
  }

  uint64_t Hash() const {
    const uint64_t mixed =
        head * 0x9E3779B97F4A7C15U + middle * 0xD6E8FEB86659FD93U + tail * 0xC2B2AE3D27D4EB4FU;
    return (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15U;
  }
  bool operator==(const Fingerprint& other) const {
    return ((head ^ other.head) | (middle ^ other.middle) | (tail ^ other.tail)) == 0;
  }

  uint64_t head = 0;
  uint64_t middle = 0;
  uint64_t tail = 0;
};

// Numbers distinct values in order of appearance.
class Interner {
 public:
  Interner() { Rehash(1024); }

  const std::vector<StringRef>& entries() const { return entries_; }

  // REQUIRES: fewer than kMaxEntries entries.
  uint16_t Intern(const StringRef& text) {
    const Fingerprint print(text);
    for (size_t slot = print.Hash() >> shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
      const uint16_t code = slots_[slot];
      if (code == kEmpty) [[unlikely]] {
        return Add(text, slot);
      }
      if (prints_[code] == print &&
          (text.size() <= Fingerprint::kExactBytes || entries_[code] == text)) [[likely]] {
        return code;
      }
    }
  }

 private:
  static constexpr uint16_t kEmpty = UINT16_MAX;

  [[gnu::noinline]] uint16_t Add(const StringRef& text, size_t slot) {
    const auto code = static_cast<uint16_t>(entries_.size());
    slots_[slot] = code;
    entries_.push_back(text);
    prints_.emplace_back(text);
    if (8 * entries_.size() > slots_.size()) Rehash(4 * slots_.size());
    return code;
  }

  void Rehash(size_t slots) {
    slots_ = Array<uint16_t>(slots, kEmpty);
    shift_ = 64 - std::countr_zero(slots);
    for (size_t code = 0; code < prints_.size(); ++code) {
      size_t slot = prints_[code].Hash() >> shift_;
      while (slots_[slot] != kEmpty) slot = (slot + 1) & (slots - 1);
      slots_[slot] = static_cast<uint16_t>(code);
    }
  }

  std::vector<StringRef> entries_;
  std::vector<Fingerprint> prints_;
  Array<uint16_t> slots_;
  int shift_ = 0;
};

// Fills `codes` from code_of(row), unless the entries grow too many.
template <typename CodeOf>
bool InternRows(const Column& column, const Interner& interner, uint16_t* codes, CodeOf code_of) {
  const uint8_t* const nulls = column.nulls();
  const size_t rows = column.size();
  for (size_t first = 0; first < rows; first += kProbeRows) {
    const size_t end = std::min(first + kProbeRows, rows);
    for (size_t row = first; row < end; ++row) {
      codes[row] = nulls != nullptr && nulls[row] != 0 ? 0 : code_of(row);
    }
    const size_t limit = first == 0 ? kMaxProbeEntries : kMaxEntries - kProbeRows;
    if (interner.entries().size() > std::min(limit, rows / 2)) return false;
  }
  return !interner.entries().empty();
}

bool InternColumn(const Column& column, Interner& interner, uint16_t* codes) {
  if (column.is_dictionary()) {
    Array<int32_t> known(column.dictionary()->size(), -1);
    return InternRows(column, interner, codes, [&](size_t row) {
      int32_t& code = known[column.codes()[row]];
      if (code < 0) code = interner.Intern(column.TextAt(row));
      return static_cast<uint16_t>(code);
    });
  }
  const auto* const values = column.values<StringRef>();
  const size_t last = column.size() - 1;
  return InternRows(column, interner, codes, [&](size_t row) {
    constexpr size_t kPrefetchDistance = 16;
    __builtin_prefetch(values[std::min(row + kPrefetchDistance, last)].data());
    return interner.Intern(values[row]);
  });
}

}  // namespace

std::optional<Dictionary> BuildDictionary(const Column& column) {
  Interner interner;
  Dictionary dictionary;
  dictionary.codes.resize(column.size());
  if (!InternColumn(column, interner, dictionary.codes.data())) return std::nullopt;

  const std::vector<StringRef>& entries = interner.entries();
  std::vector<uint16_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](uint16_t a, uint16_t b) { return entries[a] < entries[b]; });
  dictionary.ranks.resize(order.size());
  for (const uint16_t code : order) {
    dictionary.ranks[code] = static_cast<uint16_t>(dictionary.entries.size());
    dictionary.entries.push_back(entries[code]);
  }
  return dictionary;
}

}  // namespace stele
