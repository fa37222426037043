#pragma once

#include <cstdint>

// The proleptic Gregorian calendar over days since 1970-01-01.
namespace stele {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
inline constexpr int64_t kMinDays = -719'528;   // 0000-01-01
inline constexpr int64_t kMaxDays = 2'932'896;  // 9999-12-31

struct CivilDate {
  int year;
  int month;  // 1 to 12
  int day;    // 1 to 31
};

// REQUIRES: a date that exists, or days from kMinDays to kMaxDays.
int64_t DaysFromCivil(CivilDate date);
CivilDate CivilFromDays(int64_t days);
int DaysInMonth(int year, int month);

// The day that holds an instant.
constexpr int64_t DaysFromMicros(int64_t micros) {
  return micros / kMicrosPerDay - (micros % kMicrosPerDay < 0 ? 1 : 0);
}

}  // namespace stele
