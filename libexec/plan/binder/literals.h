#pragma once

#include <optional>
#include <string_view>

#include "libexec/expr/expr.h"

// Constants. Errors have no place yet.
namespace stele {

// The smallest integer type that fits; DECIMAL with a point; DOUBLE with an exponent.
ExprPtr MakeNumberLiteral(std::string_view text);

// A DATETIME keeps all of the text's fraction digits.
ExprPtr MakeTypedLiteral(std::string_view text, DataType type);

// REQUIRES: it reads no column.
Value EvaluateConstant(const ExprPtr& expr);

// The value of a constant number or text that is a whole number.
std::optional<Int128> WholeNumber(const Expr& constant);

}  // namespace stele
