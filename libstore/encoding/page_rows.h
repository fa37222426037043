#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace stele {

inline constexpr size_t kPageRows = 4096;

constexpr size_t PagesFor(size_t rows) { return (rows + kPageRows - 1) / kPageRows; }
constexpr size_t WordsFor(size_t bits) { return (bits + 63) / 64; }

// One bit for each row of a page.
using PageMask = std::array<uint64_t, kPageRows / 64>;

inline bool BitAt(const uint64_t* words, size_t bit) {
  return ((words[bit / 64] >> (bit % 64)) & 1) != 0;
}
inline void SetBit(uint64_t* words, size_t bit) { words[bit / 64] |= uint64_t{1} << (bit % 64); }

// Sets bit i of `bits` to test(i), for each i below `count`; the rest of the last word is cleared.
template <typename Test>
void FillBits(size_t count, uint64_t* bits, Test test) {
  for (size_t first = 0; first < count; first += 64) {
    uint64_t word = 0;
    for (size_t i = first + 64 < count ? first + 64 : count; i-- > first;) {
      word = 2 * word + static_cast<uint64_t>(test(i));
    }
    bits[first / 64] = word;
  }
}

// Uninitialised room for a page's values and for the vector that a kernel may write past them.
template <typename T>
struct alignas(64) PageScratch {
  // NOLINTNEXTLINE(modernize-use-equals-default): keeps even `PageScratch{}` from clearing.
  PageScratch() {}
  T* data() { return values; }
  T& operator[](size_t i) { return values[i]; }

  T values[kPageRows + 128 / sizeof(T)];
};

// The rows of one page that are to be decoded.
struct PageRows {
  size_t count = 0;
  // Strictly ascending. Null when the rows are the whole page.
  const uint32_t* positions = nullptr;
  // The same rows as bits, if they are at hand.
  const uint64_t* mask = nullptr;

  bool whole_page() const { return positions == nullptr; }
  size_t operator[](size_t i) const { return whole_page() ? i : positions[i]; }
};

// The rows of one page that every filter so far has kept.
class LiveRows {
 public:
  // All of them.
  explicit LiveRows(size_t page_rows = 0);

  size_t count() const { return count_; }
  bool whole_page() const { return count_ == page_rows_; }
  const PageMask& mask() const { return mask_; }
  // `positions` has room for count() values and is padded like a Buffer.
  PageRows List(uint32_t* positions) const;

  void Clear();
  // These take one bit for each row of the page.
  void Keep(const uint64_t* rows);
  void Remove(const uint64_t* rows);
  // Takes one bit for each live row.
  void KeepAmongLive(const PageMask& verdicts);

 private:
  void Recount();

  PageMask mask_{};
  size_t page_rows_;
  size_t count_;
};

}  // namespace stele
