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

// The conversions are inline and free of branches, so that loops over columns vectorize. They count
// years from March, which puts the leap day last, and start one 400-year cycle before year 0, which
// keeps every operand unsigned.
namespace calendar_internal {

inline constexpr uint32_t kYearsPerCycle = 400;
inline constexpr uint32_t kDaysPerCycle = 146'097;
inline constexpr uint32_t kDaysPerFourYears = 1'461;
inline constexpr uint32_t kDaysPerFiveMonths = 153;  // From March on: 31 30 31 30 31, repeating.
inline constexpr int kDaysBeforeEpoch = kDaysPerCycle - kMinDays - (31 + 29);

constexpr uint32_t DaysBeforeMonth(uint32_t months_since_march) {
  return (kDaysPerFiveMonths * months_since_march + 2) / 5;
}

}  // namespace calendar_internal

// REQUIRES: a date that exists.
constexpr int64_t DaysFromCivil(CivilDate date) {
  using namespace calendar_internal;
  const bool before_march = date.month < 3;
  const uint32_t years = static_cast<uint32_t>(date.year) + kYearsPerCycle - (before_march ? 1 : 0);
  const auto months = static_cast<uint32_t>(date.month + (before_march ? 9 : -3));
  const uint32_t leap_days = years / 4 - years / 100 + years / kYearsPerCycle;
  return static_cast<int>(years * 365 + leap_days + DaysBeforeMonth(months)) + date.day - 1 -
         kDaysBeforeEpoch;
}

// REQUIRES: days from kMinDays to kMaxDays.
constexpr CivilDate CivilFromDays(int64_t days) {
  using namespace calendar_internal;
  // Counting in quarter days gives the longer last century, and last year, their extra day.
  const uint32_t quarters = 4 * (static_cast<uint32_t>(days) + kDaysBeforeEpoch) + 3;
  const uint32_t quarters_in_century = quarters % kDaysPerCycle | 3;
  const uint32_t years = quarters / kDaysPerCycle * 100 + quarters_in_century / kDaysPerFourYears;
  const uint32_t day_of_year = quarters_in_century % kDaysPerFourYears / 4;
  const uint32_t months = (5 * day_of_year + 2) / kDaysPerFiveMonths;
  const bool before_march = months >= 10;
  return {.year = static_cast<int>(years + (before_march ? 1 : 0) - kYearsPerCycle),
          .month = static_cast<int>(months) + (before_march ? -9 : 3),
          .day = static_cast<int>(day_of_year - DaysBeforeMonth(months)) + 1};
}

int DaysInMonth(int year, int month);

// The day that holds an instant.
constexpr int64_t DaysFromMicros(int64_t micros) {
  return micros / kMicrosPerDay - (micros % kMicrosPerDay < 0 ? 1 : 0);
}

}  // namespace stele
