#include "libstore/segment/distinct_sketch.h"

#include <algorithm>
#include <cmath>

namespace stele {

void DistinctSketch::Merge(const DistinctSketch& other) {
  for (size_t i = 0; i < registers_.size(); ++i) {
    registers_[i] = std::max(registers_[i], other.registers_[i]);
  }
}

// Flajolet and others' estimator, with linear counting while many registers are empty.
double DistinctSketch::Estimate() const {
  std::array<uint32_t, 256> with_rank{};
  for (const uint8_t rank : registers_) ++with_rank[rank];
  double sum = 0;
  for (size_t rank = 64; rank-- > 0;) sum = sum / 2 + with_rank[rank];
  constexpr auto kRegisters = static_cast<double>(size_t{1} << kIndexBits);
  const double estimate = 0.7213 / (1 + 1.079 / kRegisters) * kRegisters * kRegisters / sum;
  if (estimate > 2.5 * kRegisters || with_rank[0] == 0) return estimate;
  return kRegisters * std::log(kRegisters / with_rank[0]);
}

}  // namespace stele
