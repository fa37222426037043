#pragma once

#include <bit>
#include <cstdint>

#include "libstore/encoding/kernels.h"

namespace stele {

// The greatest number that divides the distance between any two values; 1 when all are equal.
uint64_t CommonStep(const int64_t* values, const IntegerProfile& profile);

// The bits that a code needs for the values from `min` to `max`, `step` apart.
inline unsigned CodeWidth(int64_t min, int64_t max, uint64_t step) {
  const uint64_t range = static_cast<uint64_t>(max) - static_cast<uint64_t>(min);
  return range == 0 ? 0 : std::bit_width((range / step) | 1);
}

}  // namespace stele
