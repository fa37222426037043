#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace stele {

// A HyperLogLog count of distinct values, within about 3%.
class DistinctSketch {
 public:
  static constexpr int kIndexBits = 10;
  using Registers = std::array<uint8_t, size_t{1} << kIndexBits>;

  DistinctSketch() = default;
  explicit DistinctSketch(const Registers& registers) : registers_(registers) {}

  // Takes a HashValue().
  void Add(uint64_t hash) {
    uint8_t& rank = registers_[hash >> (64 - kIndexBits)];
    const auto seen = static_cast<uint8_t>(std::countl_zero((hash << kIndexBits) | 1) + 1);
    if (seen > rank) rank = seen;
  }
  void Merge(const DistinctSketch& other);
  double Estimate() const;
  const Registers& registers() const { return registers_; }

 private:
  Registers registers_{};
};

}  // namespace stele
