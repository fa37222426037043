// The first value, then the differences between neighbours.
#include "libstore/encoding/bit_packed.h"
#include "libstore/encoding/stream.h"

namespace stele {
namespace {

// Reading one value means decoding them all, so the stream must come out much smaller.
uint64_t Cost(const IntegerProfile& profile) {
  if (profile.count < 2) return UINT64_MAX;
  const unsigned width = CodeWidth(profile.min_delta, profile.max_delta, profile.step);
  return profile.count * width * 3 / 2 + 128;
}

void Encode(const int64_t* values, const IntegerProfile& profile, ByteWriter& out) {
  PageScratch<int64_t> deltas;
  for (size_t i = 1; i < profile.count; ++i) {
    deltas[i - 1] = static_cast<int64_t>(static_cast<uint64_t>(values[i]) -
                                         static_cast<uint64_t>(values[i - 1]));
  }
  out.Put(values[0]);
  EncodeNested(EncodingId::kDelta, {deltas.data(), profile.count - 1}, out);
}

void DecodeWhole(const Stream& stream, int64_t* values) {
  ByteReader payload = stream.payload();
  values[0] = payload.Get<int64_t>();
  stream.TakeNested(payload, stream.count() - 1).DecodeAll(values + 1);
  Kernels().prefix_sum(values, stream.count());
}

void Decode(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  auto* const values = static_cast<int64_t*>(target.values);
  if (rows.whole_page()) return DecodeWhole(stream, values);
  PageScratch<int64_t> all;
  DecodeWhole(stream, all.data());
  Kernels().pick_values(all.data(), stream.count(), rows, values);
}

}  // namespace

constinit const Encoding kDeltaEncoding = {
    EncodingId::kDelta, "delta", Physical::kInt64, Decode, Cost, Encode};

}  // namespace stele
