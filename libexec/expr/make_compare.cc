#include <algorithm>
#include <cmath>

#include "libexec/expr/exact.h"
#include "libexec/expr/function.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/opaque.h"
#include "libexec/expr/per_row.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using enum CompareOp;

bool IsConstant(const ExprPtr& expr) { return expr->kind == ExprKind::kConstant; }

ExprPtr CompareNode(CompareOp op, ExprPtr left, ExprPtr right) {
  return Fold({.kind = ExprKind::kCompare,
               .type = DataType::Boolean(),
               .args = {std::move(left), std::move(right)},
               .value = {},
               .compare = op});
}

CompareOp Mirror(CompareOp op) {
  switch (op) {
    case kLess:
      return kGreater;
    case kLessEqual:
      return kGreaterEqual;
    case kGreater:
      return kLess;
    case kGreaterEqual:
      return kLessEqual;
    default:
      return op;
  }
}

// Both ends of Int128 lie beyond every DECIMAL, so they compare as the true value would.
Int128 SaturatingRescale(Int128 value, int digits, Rounding rounding) {
  return Rescale(value, digits, rounding).value_or(value < 0 ? kInt128Min : kInt128Max);
}

Int128 AlignScale(RowContext& context, Int128 value) {
  return SaturatingRescale(value, context.type().scale - context.arg_type(0).scale,
                           Rounding::kDown);
}

constexpr ScalarFunction kAlignScale = {"align_scale",
                                        "",
                                        "align_scale(x)",
                                        "x at a larger scale, fit only for comparing.",
                                        1,
                                        1,
                                        nullptr,
                                        PerRow<AlignScale>};

// A text literal as the value that it spells for comparison with `other`, losing no digit.
ExprPtr ReadLiteral(const std::string& text, DataType other) {
  std::vector<DataType> candidates;
  if (other.is_temporal()) {
    candidates = {DataType::DateTime(kMaxDateTimeScale)};
  } else if (other.is_floating()) {
    candidates = {other, DataType::Double()};
  } else {
    candidates = {DataType::LargeInt(), DataType::Double()};
    const size_t point = text.find('.');
    const size_t scale = text.find_last_not_of(' ') - point;
    if (point != std::string::npos && scale <= size_t{kMaxDecimalPrecision} &&
        text.find_first_of("eE") == std::string::npos) {
      candidates.insert(candidates.begin() + 1,
                        DataType::Decimal(kMaxDecimalPrecision, static_cast<int>(scale)));
    }
    if (other.id == TypeId::kBoolean) candidates.push_back(other);
  }
  for (const DataType type : candidates) {
    if (std::optional<Value> value = ParseValue(text, type)) return MakeConstant(*value, type);
  }
  Fail(ErrorCode::kInvalid, "{} is compared with a {} but is not {}", QuoteForMessage(text),
       ToString(other), other.is_temporal() ? "a date such as '2024-01-31'" : "a number");
}

// A constant that is not NULL, converted to the family of `other` where that is the rule.
ExprPtr Adapt(ExprPtr constant, DataType other) {
  if (other.is_text()) return constant;
  if (constant->type.is_text()) return ReadLiteral(constant->value.text(), other);
  if (other.is_temporal() && constant->type.is_numeric()) {
    ExprPtr instant = MakeCast(constant, DataType::DateTime());
    if (!instant->value.is_null()) return instant;
  }
  return constant;
}

// Where a constant lies among the values of a type.
struct Placement {
  enum Kind : uint8_t { kAt, kJustAbove, kBelowAll, kAboveAll };
  Kind kind;
  Value value;  // For kAt and kJustAbove.
};

Placement PlaceInteger(Int128 floor, bool exact, DataType type) {
  const IntegerBounds limits = LimitsOf(type);
  if (floor < limits.min) return {Placement::kBelowAll, {}};
  if (floor > limits.max) return {Placement::kAboveAll, {}};
  return {exact ? Placement::kAt : Placement::kJustAbove, Value::Integer(floor)};
}

// Nothing if values of `type` must themselves be cast to meet the constant.
std::optional<Placement> Place(const ExprPtr& constant, DataType type) {
  const DataType from = constant->type;
  const Value& value = constant->value;
  if (type.is_text() || from.is_text()) {
    if (type.is_text() != from.is_text()) return {};
    return Placement{Placement::kAt, value};
  }
  if (type.is_temporal() != from.is_temporal()) return {};
  if (type.is_floating()) {
    return Placement{Placement::kAt, MakeCast(constant, DataType::Double())->value};
  }
  if (type.is_temporal()) {
    const Int128 micros = value.integer() * (from.id == TypeId::kDate ? kMicrosPerDay : 1);
    const bool is_date = type.id == TypeId::kDate;
    const Int128 unit = is_date ? kMicrosPerDay : kPowersOfTen[kMaxDateTimeScale - type.scale];
    const Int128 units = DivideRounding(micros, unit, Rounding::kDown);
    return PlaceInteger(is_date ? units : units * unit, units * unit == micros, type);
  }
  if (from.is_floating()) {
    if (type.is_decimal()) return {};
    const double floor = std::floor(value.real());
    if (floor < -0x1p127) return Placement{Placement::kBelowAll, {}};
    if (!(floor < 0x1p127)) return Placement{Placement::kAboveAll, {}};
    return PlaceInteger(static_cast<Int128>(floor), floor == value.real(), type);
  }
  const int digits = type.scale - from.scale;
  const Int128 floor = SaturatingRescale(value.integer(), digits, Rounding::kDown);
  return PlaceInteger(floor, floor == SaturatingRescale(value.integer(), digits, Rounding::kUp),
                      type);
}

// A placed value, typed so that it stands beside `type` without a cast.
ExprPtr ConstantBeside(Value value, DataType type) {
  if (type.is_text()) type = DataType::String();
  if (type.is_floating()) type = DataType::Double();
  return MakeConstant(std::move(value), type);
}

// `answer` wherever `input` is not NULL. REQUIRES: an integer physical form.
ExprPtr AnswerUnlessNull(ExprPtr input, bool answer) {
  ExprPtr least = MakeConstant(Value::Integer(LimitsOf(input->type).min), input->type);
  return CompareNode(answer ? kGreaterEqual : kLess, std::move(input), std::move(least));
}

ExprPtr ComparePlaced(CompareOp op, ExprPtr input, Placement place) {
  ExprPtr constant = ConstantBeside(std::move(place.value), input->type);
  if (place.kind == Placement::kAt) return CompareNode(op, std::move(input), std::move(constant));
  if (op == kNullSafeEqual) return MakeBoolean(false);
  if (op == kEqual || op == kNotEqual) return AnswerUnlessNull(std::move(input), op == kNotEqual);
  const bool wants_less = op == kLess || op == kLessEqual;
  if (place.kind == Placement::kJustAbove) {
    return CompareNode(wants_less ? kLessEqual : kGreater, std::move(input), std::move(constant));
  }
  return AnswerUnlessNull(std::move(input), wants_less == (place.kind == Placement::kAboveAll));
}

// The type to which `side` is cast to meet `other`, short of aligning exact numbers.
DataType MeetingType(DataType side, DataType other) {
  if (side.is_text()) {
    if (other.is_text()) return side;
    return other.is_temporal() ? DataType::DateTime(kMaxDateTimeScale) : DataType::Double();
  }
  if (side.is_temporal() && other.is_temporal()) return CommonType(side, other);
  if (side.is_temporal() && other.is_text()) return DataType::DateTime(kMaxDateTimeScale);
  if (side.is_floating()) return side;
  if (other.is_floating() || other.is_text()) return DataType::Double();
  return side.is_temporal() ? DataType::BigInt() : side;
}

// Gives two exact numbers one scale and physical form.
void AlignExact(ExprPtr& left, ExprPtr& right) {
  const int scale = std::max(left->type.scale, right->type.scale);
  const auto digits_of = [&](DataType type) {
    return AsDecimal(type).precision - type.scale + scale;
  };
  const auto needs_wide = [&](DataType type) {
    return type.scale == scale ? type.physical() == Physical::kInt128
                               : digits_of(type) > kMaxInt64DecimalPrecision;
  };
  const bool wide = needs_wide(left->type) || needs_wide(right->type);
  const DataType type =
      DataType::Decimal(wide ? kMaxDecimalPrecision : kMaxInt64DecimalPrecision, scale);
  for (ExprPtr* side : {&left, &right}) {
    const DataType from = (*side)->type;
    if (from.scale == scale && from.physical() == type.physical()) continue;
    *side = digits_of(from) > kMaxDecimalPrecision ? BoundCall(kAlignScale, type, {*side})
                                                   : MakeCast(*side, type);
  }
}

bool IsNullLiteral(const ExprPtr& expr) {
  return expr->type.id == TypeId::kNull || (IsConstant(expr) && expr->value.is_null());
}

ExprPtr InNode(ExprPtr input, std::vector<Value> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  ExprList args = {std::move(input)};
  for (Value& value : values) args.push_back(ConstantBeside(std::move(value), args[0]->type));
  if (args.size() == 2) return MakeCompare(kEqual, args[0], args[1]);
  return Fold(
      {.kind = ExprKind::kIn, .type = DataType::Boolean(), .args = std::move(args), .value = {}});
}

}  // namespace

ExprPtr MakeCompare(CompareOp op, ExprPtr left, ExprPtr right) {
  // As in grouping, JSON values are the same if their text is.
  if (op == CompareOp::kNullSafeEqual && left->type.is_json() && right->type.is_json()) {
    return MakeCompare(op, MakeCall("json_string", {left}), MakeCall("json_string", {right}));
  }
  RefuseOpaque(left->type, "compared");
  RefuseOpaque(right->type, "compared");
  if (IsNullLiteral(left) || IsNullLiteral(right)) {
    if (op != kNullSafeEqual) return MakeNull(DataType::Boolean());
    return MakeIsNull(IsNullLiteral(left) ? std::move(right) : std::move(left));
  }
  if (IsConstant(left) && (!IsConstant(right) || left->type.is_text())) {
    std::swap(left, right);
    op = Mirror(op);
  }
  if (IsConstant(right)) {
    right = Adapt(std::move(right), left->type);
    if (std::optional<Placement> place = Place(right, left->type)) {
      return ComparePlaced(op, std::move(left), *std::move(place));
    }
  }
  const DataType left_type = MeetingType(left->type, right->type);
  const DataType right_type = MeetingType(right->type, left->type);
  left = MakeCast(std::move(left), left_type);
  right = MakeCast(std::move(right), right_type);
  if (IsExact(left_type)) AlignExact(left, right);
  return CompareNode(op, std::move(left), std::move(right));
}

ExprPtr MakeIn(ExprPtr input, std::vector<ExprPtr> items) {
  RefuseOpaque(input->type, "compared");
  for (const ExprPtr& item : items) RefuseOpaque(item->type, "compared");
  if (items.empty()) return MakeBoolean(false);
  if (IsNullLiteral(input)) return MakeNull(DataType::Boolean());
  // The values that meet the input in each type, its own first.
  std::vector<std::pair<DataType, std::vector<Value>>> lists = {{input->type, {}}};
  ExprList terms;
  for (ExprPtr& item : items) {
    if (IsNullLiteral(item)) {
      lists[0].second.emplace_back();
      continue;
    }
    if (!IsConstant(item) || IsConstant(input)) {
      terms.push_back(MakeCompare(kEqual, input, std::move(item)));
      continue;
    }
    item = Adapt(std::move(item), input->type);
    DataType type = input->type;
    std::optional<Placement> place = Place(item, type);
    if (!place) {
      type = MeetingType(type, item->type);
      place = Place(MakeCast(item, MeetingType(item->type, input->type)), type);
    }
    if (place->kind != Placement::kAt) continue;
    auto list = std::find_if(lists.begin(), lists.end(), [&](auto& l) { return l.first == type; });
    if (list == lists.end()) list = lists.insert(list, {type, {}});
    list->second.push_back(std::move(place->value));
  }
  ExprList tests;
  for (auto& [type, values] : lists) {
    if (!values.empty()) tests.push_back(InNode(MakeCast(input, type), std::move(values)));
  }
  tests.insert(tests.end(), terms.begin(), terms.end());
  return tests.empty() ? AnswerUnlessNull(std::move(input), false) : MakeOr(std::move(tests));
}

const ScalarFunction& AlignScaleFunction() { return kAlignScale; }

}  // namespace stele
