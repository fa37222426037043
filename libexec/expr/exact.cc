#include "libexec/expr/exact.h"

#include <algorithm>
#include <limits>

#include "libstore/column/calendar.h"

namespace stele {
namespace {

template <typename T>
constexpr IntegerBounds kLimits = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

struct Division {
  UInt128 quotient;
  UInt128 remainder;
};

WideNumber MultiplyMagnitudes(UInt128 a, UInt128 b) {
  const auto low_half = [](UInt128 x) { return UInt128{static_cast<uint64_t>(x)}; };
  const UInt128 lows = low_half(a) * low_half(b);
  const UInt128 first_cross = (a >> 64) * low_half(b) + (lows >> 64);
  const UInt128 second_cross = low_half(a) * (b >> 64) + low_half(first_cross);
  return {.high = (a >> 64) * (b >> 64) + (first_cross >> 64) + (second_cross >> 64),
          .low = (second_cross << 64) | low_half(lows)};
}

// REQUIRES: dividend.high < divisor <= 2^127.
Division DivideMagnitudes(WideNumber dividend, UInt128 divisor) {
  if (dividend.high == 0) return {dividend.low / divisor, dividend.low % divisor};
  // Long division, bringing down as many bits at a time as fit above the remainder.
  const auto divisor_high = static_cast<uint64_t>(divisor >> 64);
  const int room = divisor_high == 0 ? 64 : std::max(1, __builtin_clzll(divisor_high));
  Division result{0, dividend.high};
  for (int left = 128; left > 0;) {
    const int bits = std::min(room, left);
    const UInt128 part = (result.remainder << bits) | (dividend.low >> (128 - bits));
    result = {(result.quotient << bits) | (part / divisor), part % divisor};
    dividend.low <<= bits;
    left -= bits;
  }
  return result;
}

std::optional<Int128> WithSign(UInt128 magnitude, bool negative) {
  if (magnitude > Magnitude(negative ? kInt128Min : kInt128Max)) return {};
  return static_cast<Int128>(negative ? -magnitude : magnitude);
}

}  // namespace

DataType AsDecimal(DataType type) {
  switch (type.id) {
    case TypeId::kDecimal:
      return type;
    case TypeId::kSmallInt:
      return DataType::Decimal(5, 0);
    case TypeId::kInt:
      return DataType::Decimal(10, 0);
    case TypeId::kBigInt:
      return DataType::Decimal(20, 0);
    case TypeId::kLargeInt:
      return DataType::Decimal(kMaxDecimalPrecision, 0);
    default:
      return DataType::Decimal(3, 0);
  }
}

IntegerBounds LimitsOf(DataType type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return {0, 1};
    case TypeId::kTinyInt:
      return kLimits<int8_t>;
    case TypeId::kSmallInt:
      return kLimits<int16_t>;
    case TypeId::kInt:
      return kLimits<int32_t>;
    case TypeId::kBigInt:
      return kLimits<int64_t>;
    case TypeId::kLargeInt:
      return {kInt128Min, kInt128Max};
    case TypeId::kDecimal:
      return {1 - kPowersOfTen[type.precision], kPowersOfTen[type.precision] - 1};
    case TypeId::kDate:
      return {kMinDays, kMaxDays};
    case TypeId::kDateTime:
      return {kMinDays * kMicrosPerDay,
              (kMaxDays + 1) * kMicrosPerDay - kPowersOfTen[kMaxDateTimeScale - type.scale]};
    default:
      return {0, 0};
  }
}

Int128 DivideRounding(Int128 value, Int128 divisor, Rounding rounding) {
  const Int128 quotient = FitsInt64(value) && FitsInt64(divisor)
                              ? static_cast<int64_t>(value) / static_cast<int64_t>(divisor)
                              : value / divisor;
  const Int128 remainder = value - quotient * divisor;
  switch (rounding) {
    case Rounding::kTowardZero:
      break;
    case Rounding::kHalfAwayFromZero:
      if (2 * Magnitude(remainder) >= Magnitude(divisor)) return quotient + (value < 0 ? -1 : 1);
      break;
    case Rounding::kDown:
      return quotient - (remainder < 0 ? 1 : 0);
    case Rounding::kUp:
      return quotient + (remainder > 0 ? 1 : 0);
  }
  return quotient;
}

WideNumber WideProduct(Int128 a, Int128 b) {
  WideNumber product = MultiplyMagnitudes(Magnitude(a), Magnitude(b));
  product.negative = (a < 0) != (b < 0);
  return product;
}

std::optional<Int128> DropDigits(WideNumber value, int digits) {
  const UInt128 divisor = Magnitude(kPowersOfTen[digits]);
  if (value.high >= divisor) return {};
  auto [quotient, remainder] = DivideMagnitudes(value, divisor);
  if (2 * remainder >= divisor && ++quotient == 0) return {};
  return WithSign(quotient, value.negative);
}

std::optional<Int128> ScaledQuotient(WideNumber dividend, int digits, Int128 divisor) {
  const UInt128 magnitude = Magnitude(divisor);
  if (dividend.high >= magnitude) return {};
  Division result = DivideMagnitudes(dividend, magnitude);
  for (; digits > 0; digits -= kMaxDecimalPrecision) {
    const UInt128 factor = Magnitude(kPowersOfTen[std::min(digits, kMaxDecimalPrecision)]);
    const Division more = DivideMagnitudes(MultiplyMagnitudes(result.remainder, factor), magnitude);
    if (__builtin_mul_overflow(result.quotient, factor, &result.quotient) ||
        __builtin_add_overflow(result.quotient, more.quotient, &result.quotient)) {
      return {};
    }
    result.remainder = more.remainder;
  }
  return WithSign(result.quotient, dividend.negative != (divisor < 0));
}

}  // namespace stele
