#include "libstore/encoding/integer_set.h"

#include <algorithm>

#include "libstore/base/int128.h"
#include "libstore/encoding/kernels.h"

namespace stele {
namespace {

constexpr uint64_t kMaxListBitmapSpan = uint64_t{1} << 20;
// Looking further for a member would cost more than filtering the page.
constexpr uint64_t kMaxOverlapWords = 2048;

uint64_t Distance(int64_t value, int64_t base) {
  return static_cast<uint64_t>(value) - static_cast<uint64_t>(base);
}

bool MayHaveBitBetween(const uint64_t* words, uint64_t first, uint64_t last) {
  if ((last - first) / 64 > kMaxOverlapWords) return true;
  uint64_t word = words[first / 64] & (~uint64_t{0} << (first % 64));
  for (uint64_t i = first / 64; i < last / 64; word = words[++i]) {
    if (word != 0) return true;
  }
  return (word << (63 - last % 64)) != 0;
}

}  // namespace

IntegerSet IntegerSet::Range(int64_t low, int64_t high) {
  IntegerSet set;
  set.low_ = low;
  set.high_ = high;
  return set;
}

IntegerSet IntegerSet::Bitmap(int64_t first, uint64_t span, const uint64_t* words) {
  if (span == 0) return {};
  const Int128 last = std::min<Int128>(Int128{first} + span - 1, INT64_MAX);
  IntegerSet set = Range(first, static_cast<int64_t>(last));
  set.words_ = words;
  return set;
}

IntegerSet IntegerSet::List(std::vector<int64_t> members) {
  if (members.empty()) return {};
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  IntegerSet set = Range(members.front(), members.back());
  const uint64_t span = Distance(set.high_, set.low_);
  if (span == members.size() - 1) return set;
  if (span >= kMaxListBitmapSpan) {
    set.list_ = std::move(members);
    return set;
  }
  set.own_words_.resize(WordsFor(span + 1), 0);
  for (const int64_t member : members) SetBit(set.own_words_.data(), Distance(member, set.low_));
  set.words_ = set.own_words_.data();
  return set;
}

Overlap IntegerSet::OverlapWith(int64_t min, int64_t max) const {
  const int64_t first = std::max(min, low_);
  const int64_t last = std::min(max, high_);
  if (first > last) return Overlap::kNone;
  if (is_range()) return first == min && last == max ? Overlap::kAll : Overlap::kSome;
  const bool any = words_ != nullptr
                       ? MayHaveBitBetween(words_, Distance(first, low_), Distance(last, low_))
                       : *std::lower_bound(list_.begin(), list_.end(), first) <= last;
  if (!any) return Overlap::kNone;
  return min == max ? Overlap::kAll : Overlap::kSome;
}

void IntegerSet::TestValues(const int64_t* values, size_t count, PageMask& verdicts) const {
  if (is_range()) return Kernels().test_value_range(values, count, low_, high_, verdicts.data());
  if (words_ == nullptr) {
    return FillBits(count, verdicts.data(), [&](size_t i) {
      return std::binary_search(list_.begin(), list_.end(), values[i]);
    });
  }
  const uint64_t span = Distance(high_, low_);
  if (span <= INT32_MAX) {
    PageScratch<uint32_t> codes;
    Kernels().to_capped_codes(values, count, low_, codes.data());
    return Kernels().test_code_bitmap(codes.data(), count, {0, static_cast<uint32_t>(span)}, words_,
                                      0, verdicts.data());
  }
  FillBits(count, verdicts.data(), [&](size_t i) {
    const uint64_t bit = Distance(values[i], low_);
    return bit <= span && BitAt(words_, bit);
  });
}

void IntegerSet::TestCodes(const uint32_t* codes, size_t count, int64_t base, uint64_t step,
                           PageMask& verdicts) const {
  const KernelTable& kernels = Kernels();
  const uint64_t first = low_ <= base ? 0 : (Distance(low_, base) - 1) / step + 1;
  const uint64_t last = std::min<uint64_t>(Distance(high_, base) / step, UINT32_MAX);
  if (high_ < base || first > last) return verdicts.fill(0);
  const CodeRange range = {static_cast<uint32_t>(first), static_cast<uint32_t>(last - first)};
  if (is_range()) return kernels.test_code_range(codes, count, range, verdicts.data());
  if (words_ != nullptr && step == 1 && range.span <= INT32_MAX) {
    const uint64_t first_bit = Distance(std::max(base, low_), low_);
    return kernels.test_code_bitmap(codes, count, range, words_ + first_bit / 64, first_bit % 64,
                                    verdicts.data());
  }
  PageScratch<int64_t> values;
  kernels.from_codes(codes, count, base, step, values.data());
  TestValues(values.data(), count, verdicts);
}

}  // namespace stele
