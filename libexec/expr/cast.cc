#include "libexec/expr/cast.h"

#include <charconv>
#include <cmath>
#include <string>

#include "libexec/expr/function.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/json_cast.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/opaque.h"
#include "libexec/expr/per_row.h"
#include "libexec/expr/simd.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/json_value.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using MaybeInteger = std::optional<Int128>;

// What becomes of a fraction cast to an integer or BOOLEAN, and of a time of day cast to DATE.
enum class Surplus : uint8_t { kDropped, kRefused };

MaybeInteger IfHeld(const RowContext& context, MaybeInteger value) {
  return value && context.Holds(*value) ? value : std::nullopt;
}

template <typename T>
std::optional<T> IfParsed(ParseStatus status, const T& value) {
  return status == ParseStatus::kOk ? std::optional(value) : std::nullopt;
}

// Applies convert(context, value) to the argument, read as a From.
template <typename From, typename Convert>
Column Map(const KernelCall& call, Convert convert) {
  return ComputeRows(call,
                     [convert, input = ArgReader<From>(call, 0)](RowContext& context, size_t row) {
                       return convert(context, input[row]);
                     });
}

MaybeInteger ExactToExact(const RowContext& context, Int128 value, int scale, Surplus surplus) {
  const DataType to = context.type();
  if (to.is_decimal()) {
    return IfHeld(context, Rescale(value, to.scale - scale, Rounding::kHalfAwayFromZero));
  }
  if (to.id == TypeId::kBoolean && surplus == Surplus::kDropped) return value != 0 ? 1 : 0;
  const MaybeInteger whole = Rescale(value, -scale, Rounding::kTowardZero);
  if (surplus == Surplus::kRefused && *whole * kPowersOfTen[scale] != value) return {};
  return IfHeld(context, whole);
}

MaybeInteger FloatingToExact(const RowContext& context, double value, Surplus surplus) {
  const DataType to = context.type();
  if (to.id == TypeId::kBoolean && surplus == Surplus::kDropped) return value != 0 ? 1 : 0;
  if (!(value >= -0x1p127 && value < 0x1p127)) return {};
  if (!to.is_decimal()) {
    if (surplus == Surplus::kRefused && std::trunc(value) != value) return {};
    return IfHeld(context, static_cast<Int128>(value));
  }
  // Rounds the digits that the number prints as, so that 0.285 gives 0.29.
  if (std::abs(value) < 1e-40) return 0;
  char text[80];
  const auto printed =
      context.arg_type(0).id == TypeId::kFloat
          ? std::to_chars(text, std::end(text), static_cast<float>(value), std::chars_format::fixed)
          : std::to_chars(text, std::end(text), value, std::chars_format::fixed);
  Int128 unscaled = 0;
  return IfParsed(ParseDecimal({text, printed.ptr}, to, unscaled), unscaled);
}

std::optional<double> ToFloating(const RowContext& context, double value) {
  if (context.type().id == TypeId::kDouble) return value;
  // The least magnitude that rounds to a float's infinity.
  if (std::isfinite(value) && std::abs(value) >= 0x1.ffffffp127) return {};
  return static_cast<float>(value);
}

MaybeInteger ToTemporal(const RowContext& context, Instant instant, Surplus surplus) {
  const DataType to = context.type();
  if (to.id == TypeId::kDate) {
    if (surplus == Surplus::kRefused && instant.micros_of_day != 0) return {};
    return instant.days;
  }
  const auto unit = static_cast<int64_t>(kPowersOfTen[kMaxDateTimeScale - to.scale]);
  const int64_t time = (instant.micros_of_day + unit / 2) / unit * unit;
  return IfHeld(context, instant.days * kMicrosPerDay + time);
}

// A date and a number meet in the digits YYYYMMDD, or YYYYMMDDhhmmss.
int64_t DigitsOf(Instant instant, DataType type) {
  const CivilDate date = CivilFromDays(instant.days);
  const int64_t digits = date.year * 10'000 + date.month * 100 + date.day;
  if (type.id == TypeId::kDate) return digits;
  const int64_t seconds = instant.micros_of_day / kMicrosPerSecond;
  return digits * 1'000'000 + seconds / 3600 * 10'000 + seconds / 60 % 60 * 100 + seconds % 60;
}

MaybeInteger DigitsToTemporal(const RowContext& context, double number, Surplus surplus) {
  if (!(number >= 1e7 && number < 1e14) || std::trunc(number) != number) return {};
  const auto digits = static_cast<int64_t>(number);
  const bool has_time = digits >= 100'000'000;
  const auto day = static_cast<int>(has_time ? digits / 1'000'000 : digits);
  const int64_t time = has_time ? digits % 1'000'000 : 0;
  const CivilDate date{day / 10'000, day / 100 % 100, day % 100};
  if (date.year < 1000 || date.month < 1 || date.month > 12 || date.day < 1 ||
      date.day > DaysInMonth(date.year, date.month) || time / 10'000 > 23 ||
      time / 100 % 100 > 59 || time % 100 > 59) {
    return {};
  }
  const int64_t seconds = time / 10'000 * 3600 + time / 100 % 100 * 60 + time % 100;
  return ToTemporal(context, {DaysFromCivil(date), seconds * kMicrosPerSecond}, surplus);
}

MaybeInteger TextToInteger(DataType to, std::string_view text, Surplus surplus) {
  Int128 wide = 0;
  int64_t narrow = 0;
  switch (to.id) {
    case TypeId::kDecimal:
      return IfParsed(ParseDecimal(text, to, wide), wide);
    case TypeId::kBoolean:
      return IfParsed(ParseBoolean(text, narrow), narrow);
    case TypeId::kDateTime:
      return IfParsed(ParseDateTime(text, to.scale, narrow), narrow);
    case TypeId::kDate:
      if (ParseDate(text, narrow) == ParseStatus::kOk) return narrow;
      if (surplus == Surplus::kRefused) return {};
      if (ParseDateTime(text, kMaxDateTimeScale, narrow) != ParseStatus::kOk) return {};
      return DaysFromMicros(narrow);
    default:
      break;
  }
  if (ParseInteger(text, to, wide) == ParseStatus::kOk) return wide;
  const size_t point = text.find('.');
  if (surplus == Surplus::kRefused || point == std::string_view::npos) return {};
  double number = 0;
  if (text.find_first_of("eE") != std::string_view::npos ||
      ParseFloating(text, DataType::Double(), number) != ParseStatus::kOk) {
    return {};
  }
  if (std::abs(number) < 1) return 0;
  return IfParsed(ParseInteger(text.substr(0, point), to, wide), wide);
}

Column FromText(const KernelCall& call, Surplus surplus) {
  const DataType to = call.expr().type;
  if (to.is_text()) {
    return Map<std::string_view>(call, [&](RowContext&, std::string_view text) {
      return text.size() <= to.length ? std::optional(text) : std::nullopt;
    });
  }
  if (to.is_floating()) {
    return Map<std::string_view>(call, [&](RowContext&, std::string_view text) {
      double value = 0;
      return IfParsed(ParseFloating(text, to, value), value);
    });
  }
  return Map<std::string_view>(
      call, [&](RowContext&, std::string_view text) { return TextToInteger(to, text, surplus); });
}

Column ToJson(const KernelCall& call) {
  if (!call.arg_type(0).is_text()) return ValuesToJson(call);
  std::string scratch;
  return Map<std::string_view>(call, [&](RowContext& context, std::string_view text) {
    return TextToJson(context, text, scratch);
  });
}

Column FromJson(const KernelCall& call, Surplus surplus) {
  const DataType to = call.expr().type;
  std::string scratch;
  if (to.is_text()) {
    return Map<std::string_view>(call, [&](RowContext& context, std::string_view json) {
      const std::string_view text = JsonToText(context, json, scratch);
      return text.size() <= to.length ? std::optional(text) : std::nullopt;
    });
  }
  if (to.is_floating()) {
    return Map<std::string_view>(call, [&](RowContext&, std::string_view json) {
      const std::optional<std::string_view> text = JsonScalarText(json, to, scratch);
      double value = 0;
      return text ? IfParsed(ParseFloating(*text, to, value), value) : std::nullopt;
    });
  }
  return Map<std::string_view>(call, [&](RowContext&, std::string_view json) {
    const std::optional<std::string_view> text = JsonScalarText(json, to, scratch);
    return text ? TextToInteger(to, *text, surplus) : std::nullopt;
  });
}

Column ToTextColumn(const KernelCall& call) {
  std::string text;
  return ComputeRows(call, [&](RowContext& context, size_t row) {
    text.clear();
    AppendText(call.args()[0].column, row, call.arg_type(0), text);
    return text.size() <= context.type().length ? std::optional(context.CopyText(text))
                                                : std::nullopt;
  });
}

Column FromTemporal(const KernelCall& call, Surplus surplus) {
  const DataType from = call.arg_type(0);
  if (call.expr().type.is_floating()) {
    return Map<Instant>(call, [&](RowContext& context, Instant instant) {
      return ToFloating(context, static_cast<double>(DigitsOf(instant, from)));
    });
  }
  return Map<Instant>(call, [&](RowContext& context, Instant instant) {
    return context.type().is_temporal()
               ? ToTemporal(context, instant, surplus)
               : ExactToExact(context, DigitsOf(instant, from), 0, surplus);
  });
}

Column FromFloating(const KernelCall& call, Surplus surplus) {
  if (call.expr().type.is_floating()) return Map<double>(call, ToFloating);
  return Map<double>(call, [&](RowContext& context, double value) {
    return context.type().is_temporal() ? DigitsToTemporal(context, value, surplus)
                                        : FloatingToExact(context, value, surplus);
  });
}

// Adds digits of scale, or none, to 64-bit values when the batch's magnitude shows that all fit.
std::optional<Column> ScaleUpUnchecked(const KernelCall& call) {
  const Operand& input = call.args()[0];
  const DataType to = call.expr().type;
  const int digits = to.scale - call.arg_type(0).scale;
  if (input.column.physical() != Physical::kInt64 || to.id == TypeId::kBoolean || digits < 0 ||
      digits > kMaxInt64DecimalPrecision) {
    return {};
  }
  const auto* const values = input.column.values<int64_t>();
  const auto factor = static_cast<int64_t>(kPowersOfTen[digits]);
  if (!CastAlwaysFits(call.arg_type(0), to) &&
      (Int128{factor} << simd::MagnitudeBits(values, call.rows())) > LimitsOf(to).max) {
    return {};
  }
  if (to.physical() == Physical::kInt64 && digits == 0) return input.column;
  Column result = call.AllocateResult();
  if (to.physical() == Physical::kInt64) {
    const Operand constant{Column::Repeat(Physical::kInt64, Value::Integer(factor), 1), true};
    simd::ApplyWrapping(simd::Operation::kMultiply, input, constant, call.rows(),
                        result.mutable_values<int64_t>());
  } else {
    auto* const out = result.mutable_values<Int128>();
    for (size_t i = 0; i < call.rows(); ++i) out[i] = Int128{values[i]} * factor;
  }
  return result;
}

Column FromExact(const KernelCall& call, Surplus surplus) {
  const DataType to = call.expr().type;
  const int scale = call.arg_type(0).scale;
  if (to.id == TypeId::kDouble) {
    return Map<Int128>(call, [scale](RowContext&, Int128 value) { return ToDouble(value, scale); });
  }
  if (to.id == TypeId::kFloat) {
    return Map<Int128>(call, [&](RowContext& context, Int128 value) {
      return ToFloating(context, ToDouble(value, scale));
    });
  }
  if (to.is_temporal()) {
    return Map<Int128>(call, [&](RowContext& context, Int128 value) {
      return DigitsToTemporal(context, ToDouble(value, scale), surplus);
    });
  }
  if (std::optional<Column> result = ScaleUpUnchecked(call)) return *std::move(result);
  return Map<Int128>(call, [&](RowContext& context, Int128 value) {
    return ExactToExact(context, value, scale, surplus);
  });
}

// Whether each value is held as it was.
bool KeepsValues(DataType from, DataType to) {
  if (from.physical() != to.physical()) return false;
  if (from.is_json() || to.is_json()) return from == to;
  if (from.is_text()) return from.length <= to.length;
  if (from.is_floating()) return to.id == TypeId::kDouble || from == to;
  if (from.is_temporal()) return from.id == to.id && from.scale <= to.scale;
  return IsExact(from) && IsExact(to) && from.scale == to.scale &&
         Contains(LimitsOf(to), LimitsOf(from));
}

Column Convert(const KernelCall& call, Surplus surplus) {
  const DataType from = call.arg_type(0);
  const DataType to = call.expr().type;
  if (from.id == TypeId::kNull || to.id == TypeId::kNull) {
    return Column::Repeat(to.physical(), Value(), call.rows());
  }
  if (KeepsValues(from, to)) return call.args()[0].column;
  if (to.is_json()) return ToJson(call);
  if (from.is_json()) return FromJson(call, surplus);
  if (from.is_text()) return FromText(call, surplus);
  if (to.is_text()) return ToTextColumn(call);
  if (from.is_temporal()) return FromTemporal(call, surplus);
  return from.is_floating() ? FromFloating(call, surplus) : FromExact(call, surplus);
}

// The second argument is the column's name.
Column StoreCastKernel(const KernelCall& call) {
  Column result = Convert(call, Surplus::kRefused);
  const Column& input = call.args()[0].column;
  if (result.nulls() == nullptr || result.nulls() == input.nulls()) return result;
  for (size_t row = 0; row < call.rows(); ++row) {
    if (!result.IsNull(row) || input.IsNull(row) || call.arg_type(0).id == TypeId::kNull) continue;
    if (call.arg_type(0).is_json() && input.TextAt(row).view() == "null") continue;
    if (call.expr().type.is_json()) {
      const std::string_view text = input.TextAt(row).view();
      Fail(ErrorCode::kBadInput, "column {}: {} is not valid JSON: {}",
           call.expr().args[1]->value.text(), QuoteForMessage(text),
           DescribeJsonFault(text, ScanJsonDocument(text)));
    }
    Fail(ErrorCode::kBadInput,
         "column {}: {} does not fit {}; correct the value or widen the column",
         call.expr().args[1]->value.text(),
         QuoteForMessage(ToText(input.ValueAt(row), call.arg_type(0))), ToString(call.expr().type));
  }
  return result;
}

constexpr ScalarFunction kStoreCast = {
    "store_cast",   "", "store_cast(x, column)", "The cast of a write.", 2, 2, nullptr,
    StoreCastKernel};
// JSON's null is stored as NULL.
constexpr ScalarFunction kStoreCastOfJson = [] {
  ScalarFunction function = kStoreCast;
  function.nulls = NullRule::kStrictOrMore;
  return function;
}();

// The casts of a literal that need no kernel, since long VALUES and IN lists make many.
bool IsHeldAsItIs(const Expr& input, DataType to) {
  if (input.kind != ExprKind::kConstant) return false;
  const Value& value = input.value;
  if (value.is_null()) return true;
  if (value.is_text()) {
    return input.type.is_text() && to.is_text() && value.text().size() <= to.length;
  }
  return IsExact(input.type) && IsExact(to) && input.type.scale == to.scale &&
         Contains(LimitsOf(to), value.integer());
}

}  // namespace

bool CastAlwaysFits(DataType from, DataType to) {
  if (from.id == TypeId::kNull || KeepsValues(from, to)) return true;
  if (from.is_text() || to.id == TypeId::kNull) return false;
  if (to.is_text()) return to == DataType::String();
  if (from.is_json() || to.is_json()) return to.is_json();
  if (to.id == TypeId::kDouble || to.id == TypeId::kBoolean) return true;
  if (from.is_temporal())
    return to.id == TypeId::kDate || (from.id == TypeId::kDate && to.is_temporal());
  if (!IsExact(from) || !IsExact(to)) return false;
  const IntegerBounds limits = LimitsOf(from);
  const MaybeInteger min = Rescale(limits.min, to.scale - from.scale, Rounding::kDown);
  const MaybeInteger max = Rescale(limits.max, to.scale - from.scale, Rounding::kUp);
  return min && max && Contains(LimitsOf(to), IntegerBounds{*min, *max});
}

Column CastKernel(const KernelCall& call) { return Convert(call, Surplus::kDropped); }

ExprPtr MakeCast(ExprPtr input, DataType type) {
  if (input->type == type) return input;
  RefuseOpaqueConversion(input->type, type);
  if (IsHeldAsItIs(*input, type)) return MakeConstant(input->value, type);
  return Fold({.kind = ExprKind::kCast, .type = type, .args = {std::move(input)}, .value = {}});
}

ExprPtr MakeStoreCast(ExprPtr input, DataType type, std::string column_name) {
  if (input->type.is_set() || type.is_set() || KeepsValues(input->type, type) ||
      IsHeldAsItIs(*input, type)) {
    return MakeCast(std::move(input), type);
  }
  ExprPtr name = MakeConstant(Value::Text(std::move(column_name)), DataType::String());
  const ScalarFunction& function = input->type.is_json() ? kStoreCastOfJson : kStoreCast;
  return BoundCall(function, type, {std::move(input), std::move(name)});
}

const ScalarFunction& StoreCastFunction() { return kStoreCast; }
const ScalarFunction& StoreCastOfJsonFunction() { return kStoreCastOfJson; }

}  // namespace stele
