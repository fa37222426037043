#pragma once

#include <cstdint>
#include <optional>

#include "libexec/expr/narrow.h"

// Arithmetic on exact numbers: BOOLEAN, the integers and DECIMAL, all as unscaled Int128.
namespace stele {

constexpr bool IsExact(DataType type) {
  return type.is_integer() || type.is_decimal() || type.id == TypeId::kBoolean;
}

// The DECIMAL that an exact type counts as beside another DECIMAL.
DataType AsDecimal(DataType type);

// The least and greatest value. REQUIRES: an integer physical form.
IntegerBounds LimitsOf(DataType type);

constexpr bool Contains(IntegerBounds bounds, Int128 value) {
  return value >= bounds.min && value <= bounds.max;
}
constexpr bool Contains(IntegerBounds outer, IntegerBounds inner) {
  return inner.min >= outer.min && inner.max <= outer.max;
}

constexpr bool FitsInt64(Int128 value) { return static_cast<int64_t>(value) == value; }

constexpr UInt128 Magnitude(Int128 value) {
  return value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value);
}

enum class Rounding : uint8_t { kTowardZero, kHalfAwayFromZero, kDown, kUp };

// REQUIRES: divisor > 0.
Int128 DivideRounding(Int128 value, Int128 divisor, Rounding rounding);

// The same number with `digits` more digits of scale, or fewer when negative. Nothing past 128
// bits. REQUIRES: digits from -38 to 38.
inline std::optional<Int128> Rescale(Int128 value, int digits, Rounding rounding) {
  if (digits < 0) return DivideRounding(value, kPowersOfTen[-digits], rounding);
  if (digits > 0 && __builtin_mul_overflow(value, kPowersOfTen[digits], &value)) return {};
  return value;
}

// A 256-bit intermediate result.
struct WideNumber {
  bool negative = false;
  UInt128 high = 0;
  UInt128 low = 0;
};

WideNumber WideProduct(Int128 a, Int128 b);

// value / 10^digits, half away from zero. Nothing past 128 bits. REQUIRES: digits <= 38.
std::optional<Int128> DropDigits(WideNumber value, int digits);

// dividend * 10^digits / divisor, toward zero. Nothing past 128 bits. REQUIRES: divisor != 0.
std::optional<Int128> ScaledQuotient(WideNumber dividend, int digits, Int128 divisor);

inline double ToDouble(Int128 unscaled, int scale) {
  if (Contains({-(int64_t{1} << 53), int64_t{1} << 53}, unscaled) &&
      scale <= kMaxInt64DecimalPrecision) {
    // Both operands are exact, so the quotient is correctly rounded.
    return static_cast<double>(static_cast<int64_t>(unscaled)) /
           static_cast<double>(static_cast<int64_t>(kPowersOfTen[scale]));
  }
  if (scale == 0) return static_cast<double>(unscaled);
  return static_cast<double>(static_cast<long double>(unscaled) /
                             static_cast<long double>(kPowersOfTen[scale]));
}

}  // namespace stele
