#include "libexec/plan/binder/literals.h"

#include <algorithm>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/make_expr.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr std::string_view kDigits = "0123456789";

size_t FractionDigits(std::string_view text) {
  const size_t point = text.rfind('.');
  if (point == std::string_view::npos) return 0;
  return std::min(text.find_first_not_of(kDigits, point + 1), text.size()) - point - 1;
}

// Null when the text is no value of the type.
ExprPtr TryLiteral(std::string_view text, DataType type) {
  std::optional<Value> value = ParseValue(text, type);
  return value ? MakeConstant(*std::move(value), type) : nullptr;
}

ExprPtr TryExactNumber(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) {
    for (const DataType type : {DataType::TinyInt(), DataType::SmallInt(), DataType::Int(),
                                DataType::BigInt(), DataType::LargeInt()}) {
      if (ExprPtr literal = TryLiteral(text, type)) return literal;
    }
    return nullptr;
  }
  const size_t whole_digits = point - std::min(point, text.find_first_not_of("-0"));
  if (whole_digits > kMaxDecimalPrecision) return nullptr;
  const size_t scale = std::min(FractionDigits(text), kMaxDecimalPrecision - whole_digits);
  const size_t precision = std::max<size_t>(whole_digits + scale, 1);
  // A fraction too long for a DECIMAL is rounded only if that leaves it more digits than a DOUBLE.
  const size_t leading_zeros = std::min(text.find_first_not_of("-0."), text.size()) - point;
  if (whole_digits == 0 && scale < FractionDigits(text) &&
      leading_zeros > kMaxInt64DecimalPrecision) {
    return nullptr;
  }
  return TryLiteral(text, DataType::Decimal(static_cast<int>(precision), static_cast<int>(scale)));
}

}  // namespace

ExprPtr MakeNumberLiteral(std::string_view text) {
  if (text.find_first_of("eE") == std::string_view::npos) {
    if (ExprPtr exact = TryExactNumber(text)) return exact;
  }
  return MakeTypedLiteral(text, DataType::Double());
}

ExprPtr MakeTypedLiteral(std::string_view text, DataType type) {
  if (type.id == TypeId::kDateTime) {
    type.scale = static_cast<uint8_t>(std::min<size_t>(FractionDigits(text), kMaxDateTimeScale));
  }
  ExprPtr literal = TryLiteral(text, type);
  if (literal == nullptr) {
    Fail(ErrorCode::kInvalid, "{} is not a valid {}{}", QuoteForMessage(text), ToString(type),
         type.is_temporal() ? "; write it like '2024-12-31' or '2024-12-31 23:59:00'" : "");
  }
  return literal;
}

Value EvaluateConstant(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kConstant) return expr->value;
  Batch one_row;
  one_row.rows = 1;
  return ExprEvaluator({&expr, 1}, {}).Evaluate(one_row).columns[0].ValueAt(0);
}

std::optional<Int128> WholeNumber(const Expr& constant) {
  if (constant.kind != ExprKind::kConstant || constant.value.is_null()) return std::nullopt;
  const std::optional<Value> whole =
      ParseValue(ToText(constant.value, constant.type), DataType::LargeInt());
  return whole ? std::optional(whole->integer()) : std::nullopt;
}

}  // namespace stele
