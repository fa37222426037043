#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "libstore/base/int128.h"
#include "libstore/column/string_ref.h"

// A value's place in a zone map. A greater value never has a lesser key, but only 64-bit integers
// and doubles have keys of their own. `prefix` is what all the chunk's text starts with.
namespace stele {

inline int64_t ZoneKey(Int128 value, std::string_view /*prefix*/) {
  return static_cast<int64_t>(std::clamp<Int128>(value, INT64_MIN, INT64_MAX));
}

inline int64_t ZoneKey(int64_t value, std::string_view /*prefix*/) { return value; }

inline int64_t ZoneKey(double value, std::string_view /*prefix*/) {
  if (std::isnan(value)) return INT64_MAX;
  const auto bits = std::bit_cast<int64_t>(value + 0.0);  // Adding 0 turns -0 into 0.
  return bits < 0 ? bits ^ INT64_MAX : bits;
}

// The eight bytes after the prefix.
inline int64_t ZoneKey(const StringRef& value, std::string_view prefix) {
  const std::string_view text = value.view();
  if (!text.starts_with(prefix)) return text < prefix ? INT64_MIN : INT64_MAX;
  uint64_t bytes = 0;
  text.copy(reinterpret_cast<char*>(&bytes), sizeof bytes, prefix.size());
  return static_cast<int64_t>(__builtin_bswap64(bytes)) ^ INT64_MIN;
}

}  // namespace stele
