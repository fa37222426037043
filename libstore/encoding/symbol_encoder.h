#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "libstore/column/string_ref.h"
#include "libstore/encoding/kernels.h"
#include "libstore/encoding/symbol_table.h"

namespace stele {

// Values laid end to end and cut into words, each with the spaces or punctuation that follow it.
// The cuts depend on the text alone, so no look-up of a word has to wait for the one before.
class WordList {
 public:
  explicit WordList(std::span<const StringRef> values);

  size_t bytes() const { return text_.size(); }

  // Calls visit(text, size, ends_value) for each word; one too long for a symbol comes in parts.
  template <typename Visit>
  void ForEach(Visit visit) const {
    constexpr size_t kPartBytes = Symbol::kMaxBytes / 2 * 2;
    const char* const text = text_.data();
    const uint64_t* const value_ends = value_ends_.data();
    PageScratch<uint32_t> last_bytes;
    size_t start = 0;
    for (size_t block = 0; block < text_.size(); block += kPageRows) {
      const size_t count = ListWordEnds(block, last_bytes.data());
      for (size_t i = 0; i < count; ++i) {
        const size_t end = block + last_bytes[i] + 1;
        for (; end - start > Symbol::kMaxBytes; start += kPartBytes) [[unlikely]] {
          visit(text + start, kPartBytes, false);
        }
        visit(text + start, end - start, BitAt(value_ends, end - 1));
        start = end;
      }
    }
  }

 private:
  size_t ListWordEnds(size_t block, uint32_t* last_bytes) const;

  Array<char> text_;
  // One bit for each byte of the text.
  Array<uint64_t> value_ends_;
  Array<uint64_t> word_ends_;
};

struct SymbolCandidate {
  Symbol symbol;
  // For two symbols joined, the size of the first; else 0.
  size_t split = 0;
  // The codes that it would save in the sample.
  double gain = 0;
};

// Turns text into codes in two passes. The first gives each word its symbol or spells it two bytes
// at a time; the second joins neighbouring codes that have a symbol together.
class SymbolEncoder {
 public:
  // Marks the last code of a value.
  static constexpr uint32_t kEndsValue = 1U << 15;

  // Gives codes in order, and then to the single bytes that are missing.
  // REQUIRES: that makes at most kMaxSymbols, and parts come before the pairs that join them.
  explicit SymbolEncoder(std::span<const SymbolCandidate> symbols);

  const SymbolTable& table() const { return table_; }
  // Empty values have no code.
  Array<uint32_t> Encode(const WordList& words) const;

 private:
  static constexpr uint16_t kNoCode = UINT16_MAX;

  uint16_t FindPart(const char* text, size_t size) const;
  void Add(const SymbolCandidate& candidate);
  uint32_t* Spell(const char* text, size_t size, uint32_t* codes) const;
  Array<uint32_t> JoinPairs(Array<uint32_t> codes) const;

  SymbolTable table_;
  std::array<uint16_t, 256> by_byte_;
  Array<uint16_t> by_two_bytes_;
  // Hash tables with no chains: a symbol whose slot is taken goes unused.
  Array<uint16_t> by_word_;
  Array<uint16_t> by_pair_;
  Array<uint32_t> pair_of_code_;
};

// Chooses symbols from a sample of a column, and as many as make the whole column smallest.
SymbolEncoder TrainSymbols(const WordList& sample, uint64_t column_bytes);

}  // namespace stele
