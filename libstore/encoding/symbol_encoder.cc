#include "libstore/encoding/symbol_encoder.h"

namespace stele {
namespace {

constexpr int kSlotBits = 16;
constexpr size_t kSlots = size_t{1} << kSlotBits;
constexpr uint32_t kNoPair = UINT32_MAX;

size_t WordSlot(const Symbol& word) { return word.Hash() >> (64 - kSlotBits); }
uint32_t PairOf(uint32_t first, uint32_t second) { return first << 16 | second; }
size_t PairSlot(uint32_t pair) { return (pair * 0x9E3779B1U) >> (32 - kSlotBits); }

}  // namespace

WordList::WordList(std::span<const StringRef> values) {
  size_t bytes = 0;
  for (const StringRef& value : values) bytes += value.size();
  text_.resize(bytes);
  const size_t words = WordsFor(bytes);
  value_ends_.resize(words, 0);
  constexpr size_t kPrefetchDistance = 16;
  size_t end = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i + kPrefetchDistance < values.size())
      __builtin_prefetch(values[i + kPrefetchDistance].data());
    if (values[i].size() == 0) continue;
    std::memcpy(text_.data() + end, values[i].data(), values[i].size());
    end += values[i].size();
    SetBit(value_ends_.data(), end - 1);
  }
  if (bytes == 0) return;

  std::memset(text_.end(), 'x', Buffer::kPadding);
  word_ends_.resize(words + 1);
  Kernels().mark_separators(text_.data(), words, word_ends_.data());
  word_ends_[words] = 0;
  for (size_t i = 0; i < words; ++i) {
    const uint64_t next_separates = word_ends_[i] >> 1 | word_ends_[i + 1] << 63;
    word_ends_[i] = (word_ends_[i] & ~next_separates) | value_ends_[i];
  }
}

size_t WordList::ListWordEnds(size_t block, uint32_t* last_bytes) const {
  const uint64_t* const ends = word_ends_.data() + block / 64;
  size_t count = 0;
  for (size_t i = 0; i < WordsFor(std::min(kPageRows, bytes() - block)); ++i) {
    count += std::popcount(ends[i]);
  }
  Kernels().list_bits(ends, count, last_bytes);
  return count;
}

SymbolEncoder::SymbolEncoder(std::span<const SymbolCandidate> symbols)
    : by_two_bytes_(size_t{1} << 16, kNoCode),
      by_word_(kSlots, 0),
      by_pair_(kSlots, 0),
      pair_of_code_(kMaxSymbols, kNoPair) {
  by_byte_.fill(kNoCode);
  for (const SymbolCandidate& candidate : symbols) Add(candidate);
  for (uint64_t byte = 0; byte < by_byte_.size(); ++byte) {
    if (by_byte_[byte] == kNoCode) Add({.symbol = {byte, uint64_t{1} << 56}});
  }
}

uint16_t SymbolEncoder::FindPart(const char* text, size_t size) const {
  if (size == 1) return by_byte_[static_cast<uint8_t>(*text)];
  if (size == 2) return by_two_bytes_[LoadUnaligned<uint16_t>(text)];
  const Symbol word = Symbol::FromPadded(text, size);
  const uint16_t code = by_word_[WordSlot(word)];
  return code < table_.size() && table_[code] == word ? code : kNoCode;
}

void SymbolEncoder::Add(const SymbolCandidate& candidate) {
  const Symbol& symbol = candidate.symbol;
  if (candidate.split != 0) {
    const std::array<Symbol, 2> padded = {symbol};
    const auto* const text = reinterpret_cast<const char*>(padded.data());
    const uint16_t first = FindPart(text, candidate.split);
    const uint16_t second = FindPart(text + candidate.split, symbol.size() - candidate.split);
    uint16_t& slot = by_pair_[PairSlot(PairOf(first, second))];
    if (first == kNoCode || second == kNoCode || slot != 0) return;
    slot = table_.Add(symbol);
    pair_of_code_[slot] = PairOf(first, second);
    return;
  }
  uint16_t& slot = by_word_[WordSlot(symbol)];
  if (slot != 0 && symbol.size() > 2) return;
  const uint16_t code = table_.Add(symbol);
  if (slot == 0) slot = code;
  if (symbol.size() == 1) by_byte_[symbol.low] = code;
  if (symbol.size() == 2) by_two_bytes_[symbol.low] = code;
}

uint32_t* SymbolEncoder::Spell(const char* text, size_t size, uint32_t* codes) const {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text);
  for (size_t i = 0; i + 1 < size; i += 2) {
    const uint16_t both = by_two_bytes_[LoadUnaligned<uint16_t>(bytes + i)];
    const uint16_t first = by_byte_[bytes[i]];
    codes[0] = both == kNoCode ? first : both;
    codes[1] = by_byte_[bytes[i + 1]];
    codes += both == kNoCode ? 2 : 1;
  }
  *codes = by_byte_[bytes[size - 1]];
  return codes + size % 2;
}

// A code that ends its value is in no pair's first half, so pairs stay within values.
Array<uint32_t> SymbolEncoder::JoinPairs(Array<uint32_t> codes) const {
  const uint16_t* const by_pair = by_pair_.data();
  const uint32_t* const pair_of_code = pair_of_code_.data();
  Array<uint32_t> result(codes.size() + 1);
  uint32_t* out = result.data();
  uint32_t fresh = 1;  // 0 when the code was joined to the one before.
  *codes.end() = 0;
  for (const uint32_t* in = codes.begin(), *end = codes.end(); in != end; ++in) {
    const uint32_t first = in[0];
    const uint32_t second = in[1];
    const uint32_t pair = PairOf(first, second & ~kEndsValue);
    const uint32_t joined = by_pair[PairSlot(pair)];
    const auto found = static_cast<uint32_t>(pair_of_code[joined] == pair);
    *out = first ^ ((first ^ (joined | (second & kEndsValue))) & -found);
    out += fresh;
    fresh = (fresh & found) ^ 1;
  }
  result.resize(out - result.data());
  return result;
}

Array<uint32_t> SymbolEncoder::Encode(const WordList& words) const {
  Array<uint32_t> codes(words.bytes() + 1);
  uint32_t* out = codes.data();
  const uint16_t* const by_word = by_word_.data();
  const Symbol* const symbols = table_.data();
  words.ForEach([&](const char* text, size_t size, bool ends_value) {
    const Symbol word = Symbol::FromPadded(text, size);
    const uint32_t code = by_word[WordSlot(word)];
    const uint32_t mark = static_cast<uint32_t>(ends_value) * kEndsValue;
    if (symbols[code] == word) [[likely]] {
      *out++ = code | mark;
    } else {
      out = Spell(text, size, out);
      out[-1] |= mark;
    }
  });
  codes.resize(out - codes.data());
  return JoinPairs(std::move(codes));
}

}  // namespace stele
