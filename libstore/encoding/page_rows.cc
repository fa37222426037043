#include "libstore/encoding/page_rows.h"

#include <algorithm>
#include <bit>

#include "libstore/encoding/kernels.h"

namespace stele {

LiveRows::LiveRows(size_t page_rows) : page_rows_(page_rows), count_(page_rows) {
  std::fill_n(mask_.begin(), page_rows / 64, ~uint64_t{0});
  if (page_rows % 64 != 0) mask_[page_rows / 64] = (uint64_t{1} << (page_rows % 64)) - 1;
}

PageRows LiveRows::List(uint32_t* positions) const {
  if (whole_page()) return {count_};
  Kernels().list_bits(mask_.data(), count_, positions);
  return {count_, positions, mask_.data()};
}

void LiveRows::Clear() {
  mask_.fill(0);
  count_ = 0;
}

void LiveRows::Keep(const uint64_t* rows) {
  for (size_t i = 0, words = WordsFor(page_rows_); i < words; ++i) mask_[i] &= rows[i];
  Recount();
}

void LiveRows::Remove(const uint64_t* rows) {
  for (size_t i = 0, words = WordsFor(page_rows_); i < words; ++i) mask_[i] &= ~rows[i];
  Recount();
}

void LiveRows::KeepAmongLive(const PageMask& verdicts) {
  if (whole_page()) return Keep(verdicts.data());
  Kernels().deposit_bits(verdicts, mask_);
  Recount();
}

void LiveRows::Recount() {
  size_t count = 0;
  for (const uint64_t word : mask_) count += std::popcount(word);
  count_ = count;
}

}  // namespace stele
