// Doubles as integers: the digits of a decimal, the bits of a float, or their own bits. Every value
// comes back bit for bit.
#include <bit>
#include <cmath>
#include <optional>

#include "libstore/encoding/stream.h"

namespace stele {
namespace {

constexpr size_t kMaxDecimalPlaces = 15;
constexpr double kMaxDigits = 1e15;

bool SameBits(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

double ScaleOf(size_t places) {
  return static_cast<double>(static_cast<int64_t>(kPowersOfTen[places]));
}

bool ToDigits(double value, double scale, int64_t& digits) {
  const double scaled = std::nearbyint(value * scale);
  if (!(std::abs(scaled) < kMaxDigits)) return false;
  digits = static_cast<int64_t>(scaled);
  return SameBits(static_cast<double>(digits) / scale, value);
}

// The fewest decimal places that hold every value, if any do.
std::optional<size_t> ToDecimals(std::span<const double> values, int64_t* digits) {
  for (size_t places = 0; places <= kMaxDecimalPlaces; ++places) {
    const double scale = ScaleOf(places);
    size_t done = 0;
    while (done < values.size() && ToDigits(values[done], scale, digits[done])) ++done;
    if (done == values.size()) return places;
  }
  return std::nullopt;
}

bool ToFloatBits(std::span<const double> values, int64_t* bits) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto narrow = static_cast<float>(values[i]);
    if (!SameBits(narrow, values[i])) return false;
    bits[i] = std::bit_cast<int32_t>(narrow);
  }
  return true;
}

template <typename Convert>
void DecodeIntegers(const Stream& stream, ByteReader payload, const PageRows& rows,
                    const DecodeTarget& target, Convert convert) {
  PageScratch<int64_t> integers;
  stream.TakeNested(payload, stream.count()).Decode(rows, {integers.data()});
  auto* const values = static_cast<double*>(target.values);
  for (size_t i = 0; i < rows.count; ++i) values[i] = convert(integers[i]);
}

void DecodeDecimals(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  ByteReader payload = stream.payload();
  const size_t places = payload.Get<uint8_t>();
  payload.Require(places <= kMaxDecimalPlaces, "a page has too many decimal places");
  DecodeIntegers(stream, payload, rows, target, [scale = ScaleOf(places)](int64_t digits) {
    return static_cast<double>(digits) / scale;
  });
}

void DecodeFloatBits(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  DecodeIntegers(stream, stream.payload(), rows, target,
                 [](int64_t bits) { return std::bit_cast<float>(static_cast<int32_t>(bits)); });
}

void DecodeDoubleBits(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  DecodeIntegers(stream, stream.payload(), rows, target,
                 [](int64_t bits) { return std::bit_cast<double>(bits); });
}

}  // namespace

void EncodeValues(std::span<const double> values, ByteWriter& out) {
  PageScratch<int64_t> integers;
  EncodingId id = EncodingId::kDecimalDouble;
  const std::optional<size_t> places = ToDecimals(values, integers.data());
  if (!places) {
    id = ToFloatBits(values, integers.data()) ? EncodingId::kFloatBits : EncodingId::kDoubleBits;
  }
  if (id == EncodingId::kDoubleBits)
    std::memcpy(integers.data(), values.data(), values.size_bytes());
  out.Put(id);
  if (places) out.Put(static_cast<uint8_t>(*places));
  EncodeNested(id, {integers.data(), values.size()}, out);
}

constinit const Encoding kDecimalDoubleEncoding = {EncodingId::kDecimalDouble, "decimal",
                                                   Physical::kDouble, DecodeDecimals};
constinit const Encoding kFloatBitsEncoding = {EncodingId::kFloatBits, "float-bits",
                                               Physical::kDouble, DecodeFloatBits};
constinit const Encoding kDoubleBitsEncoding = {EncodingId::kDoubleBits, "double-bits",
                                                Physical::kDouble, DecodeDoubleBits};

}  // namespace stele
