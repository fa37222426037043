// Frame of reference: each value is base + code * step, and the codes are packed.
#include "libstore/encoding/bit_packed.h"

#include <algorithm>
#include <numeric>

#include "libstore/encoding/stream.h"

namespace stele {
namespace {

// Up to this many codes are picked one by one rather than unpacked with the whole page.
constexpr size_t kMaxPickedCodes = 160;

// REQUIRES: divisor > 0.
ExactDivisor Invert(uint64_t divisor) {
  const int shift = std::countr_zero(divisor);
  const uint64_t odd = divisor >> shift;
  // Newton's iteration doubles the correct low bits, of which `odd` itself has three.
  uint64_t inverse = odd;
  for (int i = 0; i < 5; ++i) inverse *= 2 - odd * inverse;
  return {inverse, shift};
}

// 32 bits of every code. Wider codes have a second plane.
struct Plane {
  void Unpack(size_t count, const PageRows& rows, uint32_t* codes) const {
    const KernelTable& kernels = Kernels();
    if (rows.whole_page()) return kernels.unpack(packed, width, count, codes);
    if (rows.count <= kMaxPickedCodes) {
      const Plane plane = *this;
      for (size_t i = 0; i < rows.count; ++i) {
        codes[i] = PackedCodeAt(plane.packed, plane.width, rows.positions[i]);
      }
    } else if (rows.mask != nullptr) {
      kernels.unpack_masked(packed, width, count, rows.mask, codes);
    } else {
      PageScratch<uint32_t> all;
      kernels.unpack(packed, width, count, all.data());
#pragma GCC unroll 4
      for (size_t i = 0; i < rows.count; ++i) codes[i] = all[rows.positions[i]];
    }
  }

  const std::byte* packed = nullptr;
  unsigned width = 0;
};

struct Frame {
  explicit Frame(const Stream& stream) {
    ByteReader payload = stream.payload();
    base = payload.Get<int64_t>();
    step = payload.Get<uint64_t>();
    const unsigned width = payload.Get<uint8_t>();
    payload.Require(width >= 1 && width <= 64 && step != 0, "a page has a bad frame");
    low.width = std::min(width, 32U);
    low.packed = payload.Take(PackedBytes(stream.count(), low.width));
    high.width = width - low.width;
    high.packed = payload.Take(PackedBytes(stream.count(), high.width));
  }

  int64_t base;
  uint64_t step;
  Plane low;
  Plane high;
};

unsigned WidthOfCodes(const IntegerProfile& profile) {
  return std::max(1U, CodeWidth(profile.min, profile.max, profile.step));
}

uint64_t Cost(const IntegerProfile& profile) { return profile.count * WidthOfCodes(profile); }

void Encode(const int64_t* values, const IntegerProfile& profile, ByteWriter& out) {
  const KernelTable& kernels = Kernels();
  const unsigned width = WidthOfCodes(profile);
  out.Put(profile.min);
  out.Put(profile.step);
  out.Put(static_cast<uint8_t>(width));
  PageScratch<uint32_t> codes;
  for (unsigned done = 0; done < width; done += 32) {
    const unsigned plane_width = std::min(width - done, 32U);
    kernels.to_codes(values, profile.count, profile.min, Invert(profile.step), done != 0,
                     codes.data());
    kernels.pack(codes.data(), profile.count, plane_width,
                 out.Extend(PackedBytes(profile.count, plane_width)));
  }
}

void Decode(const Stream& stream, const PageRows& rows, const DecodeTarget& target) {
  const Frame frame(stream);
  PageScratch<uint32_t> codes;
  const KernelTable& kernels = Kernels();
  auto* const out = static_cast<int64_t*>(target.values);
  if (rows.whole_page()) {
    // A block at a time, so that the codes do not push the values out of the cache.
    for (size_t first = 0; first < rows.count; first += kPackedBlockCodes) {
      const size_t count = std::min(kPackedBlockCodes, rows.count - first);
      kernels.unpack(frame.low.packed + PackedBytes(first, frame.low.width), frame.low.width, count,
                     codes.data());
      kernels.from_codes(codes.data(), count, frame.base, frame.step, out + first);
    }
  } else {
    frame.low.Unpack(stream.count(), rows, codes.data());
    kernels.from_codes(codes.data(), rows.count, frame.base, frame.step, out);
  }
  if (frame.high.width == 0) return;
  frame.high.Unpack(stream.count(), rows, codes.data());
  auto* const values = static_cast<uint64_t*>(target.values);
  for (size_t i = 0, count = rows.count; i < count; ++i) {
    values[i] += uint64_t{codes[i] * static_cast<uint32_t>(frame.step)} << 32;
  }
}

void DecodeCodes(const Stream& stream, const PageRows& rows, uint32_t* codes) {
  const Frame frame(stream);
  frame.low.Unpack(stream.count(), rows, codes);
  const auto base = static_cast<uint32_t>(frame.base);
  const auto step = static_cast<uint32_t>(frame.step);
  if (base == 0 && step == 1) return;
  for (size_t i = 0; i < rows.count; ++i) codes[i] = base + codes[i] * step;
}

void Filter(const Stream& stream, const IntegerSet& set, LiveRows& live) {
  const Frame frame(stream);
  if (frame.high.width != 0) return stream.FilterByDecoding(set, live);
  PageScratch<uint32_t> codes;
  PageMask verdicts{};
  // Testing dead rows too costs less than leaving them out, unless the test is dear.
  const bool cheap_test = set.is_range() || frame.low.width <= 8;
  if (live.count() > (cheap_test ? kMaxPickedCodes : stream.count() * 3 / 4)) {
    frame.low.Unpack(stream.count(), {stream.count()}, codes.data());
    set.TestCodes(codes.data(), stream.count(), frame.base, frame.step, verdicts);
    return live.Keep(verdicts.data());
  }
  if (live.count() > kMaxPickedCodes) {
    Kernels().unpack_masked(frame.low.packed, frame.low.width, stream.count(), live.mask().data(),
                            codes.data());
  } else {
    PageScratch<uint32_t> positions;
    frame.low.Unpack(stream.count(), live.List(positions.data()), codes.data());
  }
  set.TestCodes(codes.data(), live.count(), frame.base, frame.step, verdicts);
  live.KeepAmongLive(verdicts);
}

}  // namespace

uint64_t CommonStep(const int64_t* values, const IntegerProfile& profile) {
  const auto base = static_cast<uint64_t>(profile.min);
  const uint64_t range = static_cast<uint64_t>(profile.max) - base;
  uint64_t step = std::max<uint64_t>(range, 1);
  // A few values nearly always settle it, and the rest are checked without dividing.
  for (const size_t stride : {profile.count / 16 + 1, size_t{1}}) {
    for (size_t i = 0; i < profile.count && step != 1; i += stride) {
      step = std::gcd(step, (static_cast<uint64_t>(values[i]) - base) % step);
    }
    if (step == 1 ||
        Kernels().max_quotient(values, profile.count, profile.min, Invert(step)) <= range / step) {
      break;
    }
  }
  return step;
}

constinit const Encoding kBitPackedEncoding = {EncodingId::kBitPacked,
                                               "bit-packed",
                                               Physical::kInt64,
                                               Decode,
                                               Cost,
                                               Encode,
                                               Filter,
                                               DecodeCodes};

}  // namespace stele
