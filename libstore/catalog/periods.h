#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libstore/catalog/table_schema.h"

// The calendar periods that partitions cover. An instant is microseconds since 1970, and results
// stop at the start of year 0 and at the end of year 9999.
namespace stele {

using PeriodUnit = Partitioning::Unit;

// Such as "DAY", in any letter case.
std::optional<PeriodUnit> ParsePeriodUnit(std::string_view text);
std::string_view PeriodUnitName(PeriodUnit unit);

// From the 31st, a shorter month ends the step on its last day.
int64_t AddPeriods(int64_t instant, PeriodUnit unit, int64_t count);

struct Period {
  int64_t start = 0;
  int64_t end = 0;
};
// The run of `step` units that holds `instant`. Runs are counted from Monday 0001-01-01.
Period PeriodAround(int64_t instant, PeriodUnit unit, uint32_t step = 1);

// Between instants and the values or range bounds of a DATE or DATETIME column.
int64_t InstantOf(const Value& value, DataType type);
std::string BoundAt(int64_t instant, DataType type);

// For partitions' names: 2024 for a year, 202403 for a month or a quarter, 2024_09 for an ISO week,
// 20240301 for a day, and so on to 20240301120000 for a second.
std::string PeriodLabel(int64_t start, PeriodUnit unit);

}  // namespace stele
