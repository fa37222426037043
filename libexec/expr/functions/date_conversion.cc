// Dates to and from text, Unix time and other time zones.
#include <algorithm>
#include <string>

#include "libexec/expr/function.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/functions/date_pattern.h"
#include "libexec/expr/functions/time_zone.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/per_row.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

using enum TypeId;
using Text = std::string_view;

// The year 9999 ends before 10^12 seconds.
constexpr int kUnixSecondsDigits = 12;

ExprPtr TextConstant(std::string text) {
  return MakeConstant(Value::Text(std::move(text)), DataType::String());
}

Column DateFormatKernel(const KernelCall& call) {
  const ArgReader<Instant> instants(call, 0);
  const ArgReader<Text> patterns(call, 1);
  std::string text;
  return ComputeRows(call, [&](RowContext& context, size_t row) {
    text.clear();
    AppendByDatePattern(instants[row], patterns[row], text);
    return context.CopyText(text);
  });
}

template <char kSpecifier>
ExprPtr BindName(const ScalarFunction&, ExprList args) {
  return MakeCall("date_format", {std::move(args[0]), TextConstant({'%', kSpecifier})});
}

ExprPtr BindStrToDate(const ScalarFunction& function, ExprList args) {
  for (ExprPtr& arg : args) arg = AsParameter(std::move(arg), kString);
  const DataType type = args[1]->value.is_text() ? TypeOfDatePattern(args[1]->value.text())
                                                 : DataType::DateTime(kMaxDateTimeScale);
  return BoundCall(function, type, std::move(args));
}

std::optional<int64_t> StrToDate(RowContext& context, Text text, Text pattern) {
  const std::optional<Instant> t = ReadByDatePattern(text, pattern);
  if (!t) return {};
  return context.type().id == kDate ? t->days : MicrosOf(*t);
}

ExprPtr BindUnixTimestamp(const ScalarFunction& function, ExprList args) {
  ExprPtr t = args.size() == 1 ? AsParameter(args[0], kDateTime)
                               : MakeCall(args.empty() ? "now" : "str_to_date", args);
  const int scale = t->type.scale;
  return BoundCall(
      function,
      scale == 0 ? DataType::BigInt() : DataType::Decimal(kUnixSecondsDigits + scale, scale),
      {std::move(t)});
}

Column UnixTimestampKernel(const KernelCall& call) {
  const ArgReader<Instant> instants(call, 0);
  const auto unit = static_cast<int64_t>(kPowersOfTen[kMaxDateTimeScale - call.expr().type.scale]);
  return ComputeRows(call, [&](RowContext&, size_t row) {
    return std::max<int64_t>(MicrosOf(instants[row]), 0) / unit;
  });
}

std::optional<int64_t> UnixInstant(RowContext& context, int64_t micros) {
  return micros >= 0 && context.Holds(micros) ? std::optional(micros) : std::nullopt;
}

constexpr ScalarFunction kUnixInstant = {
    "unix_instant", "", "", "", 1, 1, nullptr, PerRow<UnixInstant>, NullRule::kStrictOrMore};

ExprPtr BindFromUnixTime(const ScalarFunction&, ExprList args) {
  const bool has_fraction = args[0]->type.scale > 0 || args[0]->type.is_floating();
  if (args.size() == 1)
    args.push_back(TextConstant(has_fraction ? "%Y-%m-%d %T.%f" : "%Y-%m-%d %T"));
  const DataType micros =
      DataType::Decimal(kUnixSecondsDigits + kMaxDateTimeScale, kMaxDateTimeScale);
  args[0] =
      BoundCall(kUnixInstant, DataType::DateTime(kMaxDateTimeScale), {MakeCast(args[0], micros)});
  return MakeCall("date_format", std::move(args));
}

ExprPtr BindConvertZone(const ScalarFunction& function, ExprList args) {
  args[0] = AsParameter(std::move(args[0]), kDateTime);
  for (size_t i = 1; i < args.size(); ++i) {
    args[i] = AsParameter(std::move(args[i]), kString);
    if (args[i]->value.is_text()) static_cast<void>(ClockZone(args[i]->value.text()));
  }
  const DataType type = DataType::DateTime(args[0]->type.scale);
  return BoundCall(function, type, std::move(args));
}

// Looks a name up only when it differs from the row before's.
class ZoneReader {
 public:
  ZoneReader(const KernelCall& call, size_t arg) : names_(call, arg) {}

  const ClockZone& At(size_t row) {
    if (!zone_ || names_[row] != name_) {
      name_ = names_[row];
      zone_.emplace(name_);
    }
    return *zone_;
  }

 private:
  ArgReader<Text> names_;
  Text name_;
  std::optional<ClockZone> zone_;
};

Column ConvertZoneKernel(const KernelCall& call) {
  const ArgReader<Instant> instants(call, 0);
  ZoneReader from(call, 1);
  ZoneReader to(call, 2);
  return ComputeRows(call, [&](RowContext& context, size_t row) {
    const Instant t = instants[row];
    const int64_t fraction = t.micros_of_day % kMicrosPerSecond;
    const int64_t utc = from.At(row).ToUtc((MicrosOf(t) - fraction) / kMicrosPerSecond);
    const int64_t micros = to.At(row).FromUtc(utc) * kMicrosPerSecond + fraction;
    return context.Holds(micros) ? std::optional(micros) : std::nullopt;
  });
}

// clang-format off
constexpr ScalarFunction kFunctions[] = {
    {"date_format", "", "date_format(t, format)", "The text that the format describes.",
     2, 2, Returns<kString, kDateTime, kString>, DateFormatKernel},
    {"dayname", "", "dayname(t)", "Monday to Sunday.",
     1, 1, BindName<'W'>},
    {"monthname", "", "monthname(t)", "January to December.",
     1, 1, BindName<'M'>},
    {"str_to_date", "", "str_to_date(text, format)",
     "The date that the text spells in the format, or NULL.",
     2, 2, BindStrToDate, PerRow<StrToDate>, NullRule::kStrictOrMore},
    {"unix_timestamp", "", "unix_timestamp([t[, format]])",
     "The seconds from 1970 to t in UTC, by default now; 0 before 1970.",
     0, 2, BindUnixTimestamp, UnixTimestampKernel},
    {"from_unixtime", "", "from_unixtime(seconds[, format])",
     "That time in UTC, as text; NULL before 1970 or after 9999.",
     1, 2, BindFromUnixTime},
    {"convert_tz", "", "convert_tz(t, from, to)",
     "What clocks show in one zone when they show t in another.",
     3, 3, BindConvertZone, ConvertZoneKernel, NullRule::kStrictOrMore},
};
// clang-format on

}  // namespace

std::span<const ScalarFunction> DateConversionFunctions() { return kFunctions; }

const ScalarFunction& UnixInstantFunction() { return kUnixInstant; }

}  // namespace stele
