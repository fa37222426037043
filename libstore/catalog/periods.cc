#include "libstore/catalog/periods.h"

#include <fmt/core.h>

#include <algorithm>

#include "libstore/base/names.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/column/calendar.h"

namespace stele {
namespace {

constexpr int64_t kFirstInstant = kMinDays * kMicrosPerDay;
constexpr int64_t kEndOfTime = (kMaxDays + 1) * kMicrosPerDay;
constexpr int64_t kFirstMonday = DaysFromCivil({1, 1, 1}) * kMicrosPerDay;
constexpr int64_t kMonthsOfTime = int64_t{10'000} * 12;

struct UnitFacts {
  std::string_view name;
  int64_t micros;  // One of these two is 0.
  int64_t months;
  size_t label_digits;
};

// In the order of the enumeration, from kSecond.
constexpr UnitFacts kUnits[] = {
    {"SECOND", kMicrosPerSecond, 0, 14},
    {"MINUTE", 60 * kMicrosPerSecond, 0, 12},
    {"HOUR", 3600 * kMicrosPerSecond, 0, 10},
    {"DAY", kMicrosPerDay, 0, 8},
    {"WEEK", 7 * kMicrosPerDay, 0, 0},
    {"MONTH", 0, 1, 6},
    {"QUARTER", 0, 3, 6},
    {"YEAR", 0, 12, 4},
};

const UnitFacts& FactsOf(PeriodUnit unit) { return kUnits[static_cast<size_t>(unit) - 1]; }

int64_t Clamp(Int128 instant) {
  return static_cast<int64_t>(std::clamp<Int128>(instant, kFirstInstant, kEndOfTime));
}

Int128 FloorTo(Int128 value, Int128 origin, Int128 step) {
  const Int128 rest = (value - origin) % step;
  return value - rest - (rest < 0 ? step : 0);
}

int64_t MonthOf(CivilDate date) { return int64_t{date.year} * 12 + date.month - 1; }

// `month` counts from January of year 0.
int64_t InstantIn(Int128 month, int day = 1, int64_t time_of_day = 0) {
  if (month < 0) return kFirstInstant;
  if (month >= kMonthsOfTime) return kEndOfTime;
  CivilDate date{static_cast<int>(month / 12), static_cast<int>(month % 12) + 1, day};
  date.day = std::min(day, DaysInMonth(date.year, date.month));
  return DaysFromCivil(date) * kMicrosPerDay + time_of_day;
}

int64_t DayOf(int64_t instant) { return std::min(DaysFromMicros(instant), kMaxDays); }

}  // namespace

std::optional<PeriodUnit> ParsePeriodUnit(std::string_view text) {
  for (const UnitFacts& facts : kUnits) {
    if (EqualsIgnoreCase(text, facts.name)) return static_cast<PeriodUnit>(&facts - kUnits + 1);
  }
  return std::nullopt;
}

std::string_view PeriodUnitName(PeriodUnit unit) { return FactsOf(unit).name; }

int64_t AddPeriods(int64_t instant, PeriodUnit unit, int64_t count) {
  const UnitFacts& facts = FactsOf(unit);
  if (facts.months == 0) return Clamp(instant + Int128{count} * facts.micros);
  const int64_t day = DayOf(instant);
  const CivilDate date = CivilFromDays(day);
  return InstantIn(MonthOf(date) + Int128{count} * facts.months, date.day,
                   instant - day * kMicrosPerDay);
}

Period PeriodAround(int64_t instant, PeriodUnit unit, uint32_t step) {
  const UnitFacts& facts = FactsOf(unit);
  if (facts.months == 0) {
    const Int128 length = Int128{step} * facts.micros;
    const Int128 start = FloorTo(instant, kFirstMonday, length);
    return {Clamp(start), Clamp(start + length)};
  }
  const Int128 length = Int128{step} * facts.months;
  const Int128 start = FloorTo(MonthOf(CivilFromDays(DayOf(instant))), MonthOf({1, 1, 1}), length);
  return {InstantIn(start), InstantIn(start + length)};
}

int64_t InstantOf(const Value& value, DataType type) {
  if (value.is_null()) return kFirstInstant;
  return type.id == TypeId::kDate ? value.int64() * kMicrosPerDay : value.int64();
}

std::string BoundAt(int64_t instant, DataType type) {
  if (instant >= kEndOfTime) return {kMaxValueMark};
  const int64_t value = type.id == TypeId::kDate ? DaysFromMicros(instant) : instant;
  return MakeRangeBound({{Value::Integer(value)}}, {&type, 1});
}

std::string PeriodLabel(int64_t start, PeriodUnit unit) {
  if (unit == PeriodUnit::kWeek) {
    const int64_t thursday = DayOf(PeriodAround(start, unit).start + 3 * kMicrosPerDay);
    const int year = CivilFromDays(thursday).year;
    return fmt::format("{:04}_{:02}", year, (thursday - DaysFromCivil({year, 1, 1})) / 7 + 1);
  }
  const int64_t day = DayOf(start);
  const CivilDate date = CivilFromDays(day);
  const int64_t seconds = (start - day * kMicrosPerDay) / kMicrosPerSecond;
  return fmt::format("{:04}{:02}{:02}{:02}{:02}{:02}", date.year, date.month, date.day,
                     seconds / 3600, seconds / 60 % 60, seconds % 60)
      .substr(0, FactsOf(unit).label_digits);
}

}  // namespace stele
