#pragma once

#include <cmath>

namespace stele {

// The one order of non-NULL values, shared by comparisons, sorts, groups, joins and zone maps.
// Text is in byte order. -0 equals 0, and NaN equals itself and lies above infinity.
template <typename T>
bool ValueLess(const T& a, const T& b) {
  return a < b;
}
template <typename T>
bool ValueEqual(const T& a, const T& b) {
  return a == b;
}
inline bool ValueLess(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }
inline bool ValueEqual(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace stele
