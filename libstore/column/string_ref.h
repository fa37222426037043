#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace stele {

// A 16-byte view of text: the length, then either up to 12 bytes inline (zero-padded), or the first
// four bytes and a pointer to all of them. The first eight bytes settle most comparisons.
// All-zero bytes are the empty string.
class StringRef {
 public:
  static constexpr uint32_t kInlineBytes = 12;

  StringRef() = default;
  // Text longer than kInlineBytes is not copied, and must outlive the view.
  explicit StringRef(std::string_view text) : size_(static_cast<uint32_t>(text.size())), bytes_{} {
    if (size_ > kInlineBytes) {
      std::memcpy(bytes_, text.data(), 4);
      MoveTo(text.data());
    } else if (size_ != 0) {
      std::memcpy(bytes_, text.data(), size_);
    }
  }

  // The same without a call to memcpy. REQUIRES: 12 bytes can be read at `text`, whatever `size`.
  static StringRef FromPadded(const char* text, uint32_t size) {
    uint32_t head;
    uint64_t tail;
    std::memcpy(&head, text, 4);
    std::memcpy(&tail, text + 4, 8);
    if (size > kInlineBytes) {
      tail = reinterpret_cast<uintptr_t>(text);
    } else if (size > 4) {
      tail &= ~uint64_t{0} >> (8 * (kInlineBytes - size));
    } else {
      head &= static_cast<uint32_t>((uint64_t{1} << (8 * size)) - 1);
      tail = 0;
    }
    StringRef ref;
    ref.size_ = size;
    std::memcpy(ref.bytes_, &head, 4);
    std::memcpy(ref.bytes_ + 4, &tail, 8);
    return ref;
  }

  uint32_t size() const { return size_; }
  bool is_inline() const { return size_ <= kInlineBytes; }
  // Inline text lives in this object, so the result must not outlive it.
  const char* data() const& {
    const char* pointer;
    std::memcpy(&pointer, bytes_ + 4, sizeof pointer);
    return is_inline() ? bytes_ : pointer;
  }
  std::string_view view() const& { return {data(), size_}; }
  const char* data() && = delete;
  std::string_view view() && = delete;

  // Points at another copy of the same text. REQUIRES: !is_inline().
  void MoveTo(const char* copy) { std::memcpy(bytes_ + 4, &copy, sizeof copy); }

  // The length with the first four bytes; the rest of inline text, or the pointer.
  uint64_t head_word() const { return Word(0); }
  uint64_t tail_word() const { return Word(8); }

  friend bool operator==(const StringRef& a, const StringRef& b) {
    if (a.head_word() != b.head_word()) return false;
    if (a.tail_word() == b.tail_word()) return true;
    return !a.is_inline() && std::memcmp(a.data(), b.data(), a.size_) == 0;
  }
  // Byte order.
  friend bool operator<(const StringRef& a, const StringRef& b) {
    const uint32_t a_prefix = __builtin_bswap32(static_cast<uint32_t>(a.head_word() >> 32));
    const uint32_t b_prefix = __builtin_bswap32(static_cast<uint32_t>(b.head_word() >> 32));
    return a_prefix != b_prefix ? a_prefix < b_prefix : a.view() < b.view();
  }

 private:
  uint64_t Word(size_t offset) const {
    uint64_t word;
    std::memcpy(&word, reinterpret_cast<const char*>(this) + offset, sizeof word);
    return word;
  }

  alignas(8) uint32_t size_;
  char bytes_[kInlineBytes];
};

static_assert(sizeof(StringRef) == 16);

}  // namespace stele
