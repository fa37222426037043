// 128-bit integers: one stream when all fit 64 bits, else one for each half.
#include "libstore/encoding/stream.h"

namespace stele {
namespace {

void DecodeNarrow(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  ByteReader payload = stream.payload();
  PageScratch<int64_t> low;
  stream.TakeNested(payload, stream.count()).Decode(rows, {low.data()});
  auto* const values = static_cast<Int128*>(target.values);
  for (size_t i = 0; i < rows.count; ++i) values[i] = low[i];
}

void DecodeSplit(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  ByteReader payload = stream.payload();
  PageScratch<int64_t> low;
  PageScratch<int64_t> high;
  stream.TakeNested(payload, stream.count()).Decode(rows, {low.data()});
  stream.TakeNested(payload, stream.count()).Decode(rows, {high.data()});
  auto* const values = static_cast<Int128*>(target.values);
  for (size_t i = 0; i < rows.count; ++i) {
    values[i] = (Int128{high[i]} << 64) | static_cast<uint64_t>(low[i]);
  }
}

}  // namespace

void EncodeValues(std::span<const Int128> values, ByteWriter& out) {
  PageScratch<int64_t> half;
  bool narrow = true;
  for (size_t i = 0; i < values.size(); ++i) {
    half[i] = static_cast<int64_t>(values[i]);
    narrow &= half[i] == values[i];
  }
  const EncodingId id = narrow ? EncodingId::kNarrowInt128 : EncodingId::kSplitInt128;
  out.Put(id);
  EncodeNested(id, {half.data(), values.size()}, out);
  if (narrow) return;
  for (size_t i = 0; i < values.size(); ++i) half[i] = static_cast<int64_t>(values[i] >> 64);
  EncodeNested(id, {half.data(), values.size()}, out);
}

constinit const Encoding kNarrowInt128Encoding = {EncodingId::kNarrowInt128, "narrow",
                                                  Physical::kInt128, DecodeNarrow};
constinit const Encoding kSplitInt128Encoding = {EncodingId::kSplitInt128, "split",
                                                 Physical::kInt128, DecodeSplit};

}  // namespace stele
