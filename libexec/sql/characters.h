#pragma once

// The classes of bytes in SQL text, whatever the locale.
namespace stele {

constexpr bool IsSqlSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsSqlDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsSqlQuote(char c) { return c == '\'' || c == '"' || c == '`'; }
constexpr bool IsWordByte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || IsSqlDigit(c) || c == '_' ||
         c == '$' || static_cast<unsigned char>(c) >= 0x80;
}
// Whether the byte is the first of a UTF-8 character.
constexpr bool StartsCharacter(char c) { return (c & 0xC0) != 0x80; }

}  // namespace stele
