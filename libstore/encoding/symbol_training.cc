#include <algorithm>
#include <cmath>
#include <vector>

#include "libstore/encoding/symbol_encoder.h"

namespace stele {
namespace {

// Neighbouring pairs overlap, so only about this share of those counted can be joined.
constexpr double kJoinedShare = 0.6;

// Counts candidates. Once half full it admits no new one: the common ones have come by then.
class Tally {
 public:
  explicit Tally(size_t expected)
      : slots_(std::bit_ceil(std::clamp<size_t>(expected, 1024, size_t{1} << 15)), Slot{}),
        shift_(64 - std::countr_zero(slots_.size())) {}

  void Count(const Symbol& symbol, uint32_t split = 0) {
    Slot& slot = Find(symbol, split);
    if (slot.count == 0) {
      if (2 * used_ >= slots_.size()) return;
      ++used_;
      slot = {symbol, split, 0};
    }
    ++slot.count;
  }

  // Adds those seen at least `min_count` times. One sighting of each is put down to chance.
  void Nominate(uint32_t min_count, std::vector<SymbolCandidate>& candidates) const {
    for (const Slot& slot : slots_) {
      if (slot.count < min_count) continue;
      const size_t spelled_codes = (slot.symbol.size() + 1) / 2;
      const double saved = slot.split != 0
                               ? kJoinedShare
                               : static_cast<double>(std::max<size_t>(spelled_codes, 2) - 1);
      candidates.push_back({slot.symbol, slot.split, saved * (slot.count - 1)});
    }
  }

  uint32_t CountOf(const Symbol& symbol) { return Find(symbol, 0).count; }

 private:
  struct Slot {
    Symbol symbol;
    uint32_t split = 0;
    uint32_t count = 0;
  };

  Slot& Find(const Symbol& symbol, uint32_t split) {
    for (size_t i = symbol.Hash() >> shift_;; i = (i + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[i];
      if (slot.count == 0 || (slot.symbol == symbol && slot.split == split)) return slot;
    }
  }

  Array<Slot> slots_;
  int shift_;
  size_t used_ = 0;
};

// Keeps the best candidates that fit beside the single bytes, best first.
void Rank(std::vector<SymbolCandidate>& candidates) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.gain > b.gain; });
  const auto bytes = std::count_if(candidates.begin(), candidates.end(),
                                   [](const auto& next) { return next.symbol.size() == 1; });
  candidates.resize(std::min(candidates.size(), kMaxSymbols - 256 + bytes));
}

// The sample's bytes, its repeated words, and the two-byte pieces that spell the other words.
std::vector<SymbolCandidate> NominateWords(const WordList& sample) {
  constexpr uint32_t kMinCount = 2;
  Tally words(sample.bytes() / 8);
  sample.ForEach([&](const char* text, size_t size, bool /*ends_value*/) {
    if (size > 2) words.Count(Symbol::FromPadded(text, size));
  });
  Tally pieces(sample.bytes() / 16);
  std::array<bool, 256> seen{};
  sample.ForEach([&](const char* text, size_t size, bool /*ends_value*/) {
    if (words.CountOf(Symbol::FromPadded(text, size)) > 2 * kMinCount) return;
    for (size_t i = 0; i < size; ++i) seen[static_cast<uint8_t>(text[i])] = true;
    for (size_t i = 0; i + 1 < size; i += 2) pieces.Count(Symbol::FromPadded(text + i, 2));
  });

  std::vector<SymbolCandidate> candidates;
  for (uint64_t byte = 0; byte < seen.size(); ++byte) {
    if (seen[byte]) candidates.push_back({{byte, uint64_t{1} << 56}, 0, HUGE_VAL});
  }
  words.Nominate(kMinCount, candidates);
  pieces.Nominate(kMinCount, candidates);
  Rank(candidates);
  return candidates;
}

void NominatePairs(const SymbolTable& table, const Array<uint32_t>& codes,
                   std::vector<SymbolCandidate>& candidates) {
  Tally pairs(codes.size());
  for (size_t i = 1; i < codes.size(); ++i) {
    if ((codes[i - 1] & SymbolEncoder::kEndsValue) != 0) continue;
    const Symbol& first = table[codes[i - 1]];
    const Symbol& second = table[codes[i] & ~SymbolEncoder::kEndsValue];
    const size_t size = first.size() + second.size();
    if (size > Symbol::kMaxBytes) continue;
    std::array<char, 2 * sizeof(Symbol)> text{};
    std::memcpy(text.data(), &first, sizeof first);
    std::memcpy(text.data() + first.size(), &second, sizeof second);
    pairs.Count(Symbol::FromPadded(text.data(), size), first.size());
  }
  pairs.Nominate(3, candidates);
  Rank(candidates);
}

// How many of the ranked candidates make the column smallest: more symbols mean fewer codes, but
// wider ones and a larger table. `codes` is the sample's length with every word and no pair.
size_t BestCount(const std::vector<SymbolCandidate>& ranked, double codes,
                 double samples_in_column) {
  for (const SymbolCandidate& candidate : ranked) {
    if (candidate.split == 0 && candidate.symbol.size() > 1) codes += candidate.gain;
  }
  double table_bytes = 0;
  double best_bytes = HUGE_VAL;
  size_t best_count = 0;
  for (size_t count = 1; count <= ranked.size(); ++count) {
    const SymbolCandidate& candidate = ranked[count - 1];
    if (candidate.symbol.size() == 1) {
      best_count = count;
      continue;
    }
    codes -= candidate.gain;
    table_bytes += static_cast<double>(candidate.symbol.size() + 1);
    // Whatever has no symbol is spelled with codes for single bytes.
    const auto width = static_cast<double>(std::bit_width(std::max<size_t>(count - 1, UINT8_MAX)));
    const double bytes = codes * samples_in_column * width / 8 + table_bytes;
    if (bytes < best_bytes) {
      best_bytes = bytes;
      best_count = count;
    }
  }
  return best_count;
}

}  // namespace

SymbolEncoder TrainSymbols(const WordList& sample, uint64_t column_bytes) {
  std::vector<SymbolCandidate> candidates = NominateWords(sample);
  double code_count = 0;
  {
    const SymbolEncoder without_pairs(candidates);
    const Array<uint32_t> codes = without_pairs.Encode(sample);
    code_count = static_cast<double>(codes.size());
    NominatePairs(without_pairs.table(), codes, candidates);
  }
  const double samples_in_column =
      static_cast<double>(column_bytes) / static_cast<double>(sample.bytes() + 1);
  candidates.resize(BestCount(candidates, code_count, samples_in_column));
  return SymbolEncoder(candidates);
}

}  // namespace stele
