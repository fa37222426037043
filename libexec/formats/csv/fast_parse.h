#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

// Parsers for the usual spelling of each type, eight bytes at a time. One that returns false only
// declines: value_text.h then decides. Eight bytes past a text's end must be readable.
namespace stele::fast_parse {

inline constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
inline constexpr size_t kMaxDigits = 19;  // What always fits 64 bits.

inline constexpr std::array<uint64_t, kMaxDigits + 1> kPowers = [] {
  std::array<uint64_t, kMaxDigits + 1> powers{};
  for (size_t i = 0; i < powers.size(); ++i) powers[i] = static_cast<uint64_t>(kPowersOfTen[i]);
  return powers;
}();

inline uint64_t LoadWord(const char* text) {
  uint64_t word;
  std::memcpy(&word, text, sizeof word);
  return word;
}

// One to eight characters as digit values, with zeros in front.
inline uint64_t LoadDigits(const char* text, size_t size) {
  return (LoadWord(text) ^ '0' * kEachByte) << (64 - 8 * size);
}

// The top bit of each byte above 9. Bytes after one that is not ASCII may be marked as well.
inline uint64_t NonDigits(uint64_t digits) {
  return (digits | (digits + 0x76 * kEachByte)) & 0x80 * kEachByte;
}

// Each byte becomes the two-digit number that starts at it.
inline uint64_t PairUp(uint64_t digits) { return digits * 10 + (digits >> 8); }

inline uint64_t Combine(uint64_t digits) {
  const uint64_t pairs = PairUp(digits) & 0x00FF'00FF'00FF'00FF;
  const uint64_t fours = (pairs * (1 + (100 << 16)) >> 16) & 0x0000'FFFF'0000'FFFF;
  return fours * (1 + (uint64_t{10'000} << 32)) >> 32;
}

inline bool Unsigned(const char* text, size_t size, uint64_t& number) {
  if (size - 1 >= kMaxDigits) return false;
  const size_t head = (size - 1) % 8 + 1;
  uint64_t digits = LoadDigits(text, head);
  uint64_t faults = NonDigits(digits);
  number = Combine(digits);
  for (size_t i = head; i < size; i += 8) {
    digits = LoadDigits(text + i, 8);
    faults |= NonDigits(digits);
    number = number * kPowers[8] + Combine(digits);
  }
  return faults == 0;
}

// Digits with at most one point, as one number and the count of digits after the point.
inline bool UnsignedWithPoint(const char* text, size_t size, uint64_t& number, size_t& decimals) {
  decimals = 0;
  if (size - 2 < 7) [[likely]] {
    uint64_t digits = LoadDigits(text, size);
    if (const uint64_t marks = NonDigits(digits); marks != 0) {
      const auto point = static_cast<size_t>(std::countr_zero(marks)) / 8;
      if ((marks & (marks - 1)) != 0 || text[size - 8 + point] != '.') return false;
      const uint64_t through_point = marks * 2 - 1;
      digits = (digits & ~through_point) | (digits << 8 & through_point);
      decimals = 7 - point;
    }
    number = Combine(digits);
    return true;
  }
  if (size > kMaxDigits + 1) return false;
  size_t whole = size;
  while (whole != 0 && text[whole - 1] != '.') --whole;
  if (whole == 0) return Unsigned(text, size, number);
  decimals = size - whole;
  uint64_t fraction = 0;
  if (!Unsigned(text, whole - 1, number) || !Unsigned(text + whole, decimals, fraction))
    return false;
  number = number * kPowers[decimals] + fraction;
  return true;
}

// Integer types and DECIMAL.
template <typename T>
class Exact {
 public:
  explicit Exact(DataType type)
      : largest_(static_cast<T>(LargestValue(type))), scale_(type.scale) {}

  bool operator()(const char* text, size_t size, T& value) const {
    const size_t sign = *text == '-' ? 1 : 0;
    uint64_t number = 0;
    if (scale_ != 0) {
      size_t decimals = 0;
      if (!UnsignedWithPoint(text + sign, size - sign, number, decimals) ||
          scale_ - decimals > kMaxDigits ||
          __builtin_mul_overflow(number, kPowers[scale_ - decimals], &number)) {
        return false;
      }
    } else if (!Unsigned(text + sign, size - sign, number)) {
      return false;
    }
    const auto magnitude = static_cast<T>(number);
    if (magnitude < 0 || magnitude > largest_) return false;
    value = sign != 0 ? -magnitude : magnitude;
    return true;
  }

 private:
  T largest_;
  size_t scale_;
};

// 1, 0, true or false, without a branch on which.
inline bool Boolean(const char* text, size_t size, int64_t& value) {
  if (size - 1 >= 5) return false;
  const uint64_t word = LoadWord(text) & ~uint64_t{0} >> (64 - 8 * size);
  const auto is = [&](const char* padded, size_t length) {
    return int64_t{(word == LoadWord(padded)) & (size == length)};
  };
  value = is("1\0\0\0\0\0\0", 1) | is("true\0\0\0", 4);
  return (value | is("0\0\0\0\0\0\0", 1) | is("false\0\0", 5)) != 0;
}

inline int ByteAt(uint64_t word, int index) { return static_cast<int>(word >> 8 * index & 0xFF); }

inline uint32_t LoadQuad(const char* text) {
  uint32_t quad;
  std::memcpy(&quad, text, sizeof quad);
  return quad;
}

// A date from its characters "YYYY", "-MM-" and "DD", without a branch. Declines 29 February.
inline bool DateFromQuads(uint32_t year, uint32_t month, uint32_t day, int64_t& days) {
  constexpr uint32_t kZeros = 0x3030'3030;
  constexpr uint32_t kDashes = 0x2D00'002D;
  constexpr uint32_t kDaysPast28 = 0b11'10'11'10'11'11'10'11'10'11'00'11'00;  // Two bits per month.
  const uint32_t year_digits = year ^ kZeros;
  const uint32_t other_digits = ((month >> 8 & 0xFFFF) | day << 16) ^ kZeros;
  const auto non_digits = [](uint32_t x) { return (x | (x + 0x7676'7676)) & 0x8080'8080; };
  const uint32_t year_pairs = year_digits * 10 + (year_digits >> 8);
  const uint32_t other_pairs = other_digits * 10 + (other_digits >> 8);
  const uint32_t month_number = other_pairs & 0xFF;
  const uint32_t day_number = other_pairs >> 16 & 0xFF;
  days = DaysFromCivil({static_cast<int>((year_pairs & 0xFF) * 100 + (year_pairs >> 16 & 0xFF)),
                        static_cast<int>(month_number), static_cast<int>(day_number)});
  const uint32_t faults =
      non_digits(year_digits) | non_digits(other_digits) | ((month & 0xFF00'00FF) ^ kDashes);
  return (faults == 0) & (month_number - 1 < 12) &
         (day_number - 1 < 28 + (kDaysPast28 >> (month_number * 2 & 31) & 3));
}

// YYYY-MM-DD
inline bool Date(const char* text, size_t size, int64_t& days) {
  return size == 10 && DateFromQuads(LoadQuad(text), LoadQuad(text + 4), LoadQuad(text + 8), days);
}

// YYYY-MM-DD HH:MM:SS, with T for the space, a fraction that needs no rounding, or Z.
inline bool DateTime(const char* text, size_t size, size_t scale, int64_t& micros) {
  constexpr size_t kWholeSeconds = 19;
  int64_t days = 0;
  if (size < kWholeSeconds || !Date(text, 10, days) || (text[10] != ' ' && text[10] != 'T')) {
    return false;
  }
  constexpr uint64_t kColons = 0x0000'FF00'00FF'0000;
  const uint64_t digits = LoadWord(text + 11) ^ LoadWord("00:00:00");
  if ((NonDigits(digits) | (digits & kColons)) != 0) return false;
  const uint64_t pairs = PairUp(digits);
  const int hour = ByteAt(pairs, 0);
  const int minute = ByteAt(pairs, 3);
  const int second = ByteAt(pairs, 6);
  if (hour > 23 || minute > 59 || second > 59) return false;
  micros = days * kMicrosPerDay + ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond;
  if (text[size - 1] == 'Z') --size;
  if (size == kWholeSeconds) return true;
  const size_t decimals = size - kWholeSeconds - 1;
  uint64_t fraction = 0;
  if (text[kWholeSeconds] != '.' || decimals > kMaxDateTimeScale ||
      !Unsigned(text + kWholeSeconds + 1, decimals, fraction) ||
      (decimals > scale && fraction % kPowers[decimals - scale] != 0)) {
    return false;
  }
  micros += static_cast<int64_t>(fraction * kPowers[kMaxDateTimeScale - decimals]);
  return true;
}

}  // namespace stele::fast_parse
