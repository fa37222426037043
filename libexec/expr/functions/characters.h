#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Stepping through UTF-8. A character is a byte and the continuation bytes after it, so malformed
// text is safe.
namespace stele {

constexpr bool IsContinuation(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

// The offset `count` characters after `offset`, or the text's size if it has fewer.
constexpr size_t SkipCharacters(std::string_view text, size_t offset, uint64_t count) {
  if (count >= text.size() - offset) return text.size();
  for (; count > 0 && offset < text.size(); --count) {
    ++offset;
    while (offset < text.size() && IsContinuation(text[offset])) ++offset;
  }
  return offset;
}

// The offset `count` characters before `offset`, or npos if there are fewer.
constexpr size_t SkipCharactersBack(std::string_view text, size_t offset, uint64_t count) {
  for (; count > 0; --count) {
    if (offset == 0) return std::string_view::npos;
    --offset;
    while (offset > 0 && IsContinuation(text[offset])) --offset;
  }
  return offset;
}

constexpr int64_t CountCharacters(std::string_view text) {
  int64_t count = !text.empty() && IsContinuation(text[0]) ? 1 : 0;
  for (const char byte : text) count += IsContinuation(byte) ? 0 : 1;
  return count;
}

}  // namespace stele
