#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "libstore/column/column.h"

namespace stele {

// 64-bit hashes whose bits are all well mixed; values that are ValueEqual hash alike. Key filters
// and distinct-count sketches store them, so they are part of the file format.
inline uint64_t HashValue(int64_t value) {
  const UInt128 product = static_cast<UInt128>(static_cast<uint64_t>(value) ^ 0x9E3779B97F4A7C15U) *
                          0xD6E8FEB86659FD93U;
  const uint64_t folded = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  const uint64_t mixed = folded * 0xD6E8FEB86659FD93U;
  return mixed ^ (mixed >> 32);
}

inline uint64_t CombineHashes(uint64_t first, uint64_t next) {
  return (std::rotl(first, 23) * 0x9E3779B97F4A7C15U) ^ next;
}

// A value that fits 64 bits hashes as it does at that width.
inline uint64_t HashValue(Int128 value) {
  const auto low = static_cast<int64_t>(value);
  if (low == value) return HashValue(low);
  return CombineHashes(HashValue(static_cast<int64_t>(value >> 64)), HashValue(low));
}

inline uint64_t HashValue(double value) {
  if (std::isnan(value)) return HashValue(int64_t{-1});
  return HashValue(std::bit_cast<int64_t>(value + 0.0));  // Adding 0 turns -0 into 0.
}

uint64_t HashLongText(const char* text, size_t size);

inline uint64_t HashValue(const StringRef& text) {
  if (!text.is_inline()) return HashLongText(text.data(), text.size());
  return HashValue(
      static_cast<int64_t>(HashValue(static_cast<int64_t>(text.head_word())) ^ text.tail_word()));
}

inline constexpr uint64_t kNullHash = 0x5BD1E9955BD1E995U;

// Writes one hash per row: the first column's HashValue (or kNullHash), combined with the others'.
// REQUIRES: at least one column.
void HashRows(std::span<const Column> columns, uint64_t* hashes);

}  // namespace stele
