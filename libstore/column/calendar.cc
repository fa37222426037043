#include "libstore/column/calendar.h"

namespace stele {
namespace {

// The arithmetic counts years from March, which puts the leap day last, and starts one 400-year
// cycle before year 0, which keeps every operand unsigned.
constexpr uint32_t kYearsPerCycle = 400;
constexpr uint32_t kDaysPerCycle = 146'097;
constexpr uint32_t kDaysPerFourYears = 1'461;
constexpr uint32_t kDaysPerFiveMonths = 153;  // From March on, lengths repeat as 31 30 31 30 31.
constexpr int64_t kDaysBeforeEpoch = kDaysPerCycle - kMinDays - (31 + 29);

constexpr uint32_t DaysBeforeMonth(uint32_t months_since_march) {
  return (kDaysPerFiveMonths * months_since_march + 2) / 5;
}

}  // namespace

int64_t DaysFromCivil(CivilDate date) {
  const bool before_march = date.month < 3;
  const uint32_t years = static_cast<uint32_t>(date.year) + kYearsPerCycle - (before_march ? 1 : 0);
  const auto months = static_cast<uint32_t>(date.month + (before_march ? 9 : -3));
  const uint32_t leap_days = years / 4 - years / 100 + years / kYearsPerCycle;
  return int64_t{years * 365 + leap_days + DaysBeforeMonth(months)} + date.day - 1 -
         kDaysBeforeEpoch;
}

CivilDate CivilFromDays(int64_t days) {
  // Counting in quarter days gives the longer last century, and last year, their extra day.
  const uint32_t quarters = 4 * static_cast<uint32_t>(days + kDaysBeforeEpoch) + 3;
  const uint32_t quarters_in_century = quarters % kDaysPerCycle | 3;
  const uint32_t years = quarters / kDaysPerCycle * 100 + quarters_in_century / kDaysPerFourYears;
  const uint32_t day_of_year = quarters_in_century % kDaysPerFourYears / 4;
  const uint32_t months = (5 * day_of_year + 2) / kDaysPerFiveMonths;
  const bool before_march = months >= 10;
  return {.year = static_cast<int>(years + (before_march ? 1 : 0) - kYearsPerCycle),
          .month = static_cast<int>(months) + (before_march ? -9 : 3),
          .day = static_cast<int>(day_of_year - DaysBeforeMonth(months)) + 1};
}

int DaysInMonth(int year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

}  // namespace stele
