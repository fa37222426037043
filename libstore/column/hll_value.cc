#include "libstore/column/hll_value.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

namespace stele {
namespace {

constexpr char kHashes = 1;
constexpr char kRegisters = 2;
constexpr size_t kMostHashes = 160;
constexpr int kIndexBits = 14;
constexpr size_t kRegisterCount = size_t{1} << kIndexBits;
constexpr int kHighestRank = 64 - kIndexBits + 1;
constexpr std::string_view kTextPrefix = "hll:";

bool IsWellFormed(std::string_view bytes) {
  if (bytes.empty()) return true;
  const std::string_view rest = bytes.substr(1);
  if (bytes[0] == kHashes) return rest.size() % sizeof(uint64_t) == 0;
  return bytes[0] == kRegisters && rest.size() == kRegisterCount &&
         std::ranges::all_of(rest,
                             [](char rank) { return static_cast<uint8_t>(rank) <= kHighestRank; });
}

// The correction for empty registers in Ertl's estimator, which needs no table of biases.
// REQUIRES: share < 1.
double Sigma(double share) {
  double sum = share;
  for (double weight = 1, before = -1; sum != before; weight *= 2) {
    share *= share;
    before = std::exchange(sum, sum + share * weight);
  }
  return sum;
}

}  // namespace

std::optional<HllValue> HllValue::Parse(std::string_view text) {
  if (!text.starts_with(kTextPrefix) || text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* digits = text.begin() + kTextPrefix.size(); digits != text.end(); digits += 2) {
    uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return IsWellFormed(bytes) ? std::optional(HllValue(bytes)) : std::nullopt;
}

void HllValue::Add(uint64_t hash) {
  if (!registers_.empty()) {
    uint8_t& rank = registers_[hash >> (64 - kIndexBits)];
    const int seen = std::min(std::countl_zero(hash << kIndexBits) + 1, kHighestRank);
    rank = std::max(rank, static_cast<uint8_t>(seen));
    return;
  }
  const auto place = std::ranges::lower_bound(hashes_, hash);
  if (place == hashes_.end() || *place != hash) hashes_.insert(place, hash);
  if (hashes_.size() > kMostHashes) UseRegisters();
}

void HllValue::UseRegisters() {
  registers_.resize(kRegisterCount);
  for (const uint64_t hash : std::exchange(hashes_, {})) Add(hash);
}

void HllValue::MergeRegisters(const uint8_t* registers) {
  UseRegisters();
  uint8_t* const own = registers_.data();
  for (size_t i = 0; i < kRegisterCount; ++i) own[i] = std::max(own[i], registers[i]);
}

void HllValue::Merge(std::string_view serialized) {
  if (serialized.starts_with(kRegisters)) {
    MergeRegisters(reinterpret_cast<const uint8_t*>(serialized.data() + 1));
    return;
  }
  for (size_t at = 1; at < serialized.size(); at += sizeof(uint64_t)) {
    uint64_t hash = 0;
    std::memcpy(&hash, serialized.data() + at, sizeof hash);
    Add(hash);
  }
}

void HllValue::Merge(const HllValue& other) {
  if (!other.registers_.empty()) MergeRegisters(other.registers_.data());
  for (const uint64_t hash : other.hashes_) Add(hash);
}

uint64_t HllValue::Count() const {
  if (registers_.empty()) return hashes_.size();
  std::array<double, kHighestRank + 1> with_rank{};
  for (const uint8_t rank : registers_) ++with_rank[rank];
  constexpr auto kAll = static_cast<double>(kRegisterCount);
  if (with_rank[0] == kAll) return 0;
  double sum = 0;
  for (int rank = kHighestRank; rank > 0; --rank) sum = (sum + with_rank[rank]) / 2;
  sum += kAll * Sigma(with_rank[0] / kAll);
  return static_cast<uint64_t>(
      std::llround(std::min(kAll * kAll / (2 * std::numbers::ln2 * sum), 9e18)));
}

std::string HllValue::ToText() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(kTextPrefix);
  for (const char byte : Serialize()) {
    text += kDigits[static_cast<uint8_t>(byte) / 16];
    text += kDigits[static_cast<uint8_t>(byte) % 16];
  }
  return text;
}

std::string HllValue::Serialize() const {
  if (!registers_.empty())
    return std::string(1, kRegisters).append(registers_.begin(), registers_.end());
  if (hashes_.empty()) return "";
  return std::string(1, kHashes)
      .append(reinterpret_cast<const char*>(hashes_.data()), hashes_.size() * sizeof(uint64_t));
}

}  // namespace stele
