// One value for the whole stream.
#include <algorithm>

#include "libstore/encoding/stream.h"

namespace stele {
namespace {

uint64_t Cost(const IntegerProfile& profile) { return profile.runs == 1 ? 0 : UINT64_MAX; }

void Encode(const int64_t* values, const IntegerProfile& /*profile*/, ByteWriter& out) {
  out.Put(values[0]);
}

void Decode(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  std::fill_n(static_cast<int64_t*>(target.values), rows.count, stream.payload().Get<int64_t>());
}

}  // namespace

constinit const Encoding kConstantEncoding = {
    EncodingId::kConstant, "constant", Physical::kInt64, Decode, Cost, Encode};

}  // namespace stele
