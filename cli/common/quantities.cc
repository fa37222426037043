#include "cli/common/quantities.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr Unit kSizeUnits[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},
                               {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20},
                               {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}, {"t", 0x1p40},
                               {"tb", 0x1p40},  {"tib", 0x1p40}};
constexpr double kMaxBytes = 0x1p60;

constexpr Unit kDurationUnits[] = {
    {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
// A deadline this far off still fits a clock that counts nanoseconds.
constexpr double kMaxMilliseconds = 36500 * 86400e3;

std::optional<uint64_t> ParseWithUnit(std::string_view text, std::span<const Unit> units,
                                      double max) {
  const char* const end = text.data() + text.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  for (const Unit& unit : units) {
    if (EqualsIgnoreCase({rest, end}, unit.name) && number * unit.factor <= max) {
      return std::llround(number * unit.factor);
    }
  }
  return std::nullopt;
}

}  // namespace

uint64_t ParseCount(std::string_view text, uint64_t min, uint64_t max) {
  const char* const end = text.data() + text.size();
  uint64_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || rest != end || count < min || count > max) {
    Fail(ErrorCode::kUsage, "{} is not a whole number from {} {}", QuoteForMessage(text), min,
         max == UINT64_MAX ? "up" : fmt::format("to {}", max));
  }
  return count;
}

uint64_t ParseSize(std::string_view text) {
  if (const auto bytes = ParseWithUnit(text, kSizeUnits, kMaxBytes)) return *bytes;
  Fail(ErrorCode::kUsage, "{} is not a size; write it like 512M or 4G", QuoteForMessage(text));
}

std::chrono::milliseconds ParseDuration(std::string_view text) {
  if (text == "0") return {};
  if (const auto count = ParseWithUnit(text, kDurationUnits, kMaxMilliseconds)) {
    return std::chrono::milliseconds(*count);
  }
  Fail(ErrorCode::kUsage, "{} is not a duration; write it like 200ms, 5s, 10m, 2h or 7d",
       QuoteForMessage(text));
}

}  // namespace stele
