#pragma once

#include <functional>
#include <optional>

#include "libexec/expr/expr.h"

// Using what statistics prove about columns to make exact arithmetic cheaper.
namespace stele {

// Inclusive limits on the values that are not NULL, in physical form: a DECIMAL's are unscaled.
struct IntegerBounds {
  Int128 min = 0;
  Int128 max = 0;
};

// A column's bounds, or nothing when unknown. They must hold for every row that can be seen, since
// narrowed arithmetic does not check for overflow.
using ColumnBounds = std::function<std::optional<IntegerBounds>(ColumnId)>;

// Nothing unless the physical form is an integer one. At worst, the limits of the type.
std::optional<IntegerBounds> BoundsOf(const ExprPtr& expr, const ColumnBounds& columns);

// The same values, with each DECIMAL node that provably fits 18 digits computed in 64 bits. A
// DECIMAL root may come back with a smaller precision, at the same scale: cast it back, or rebind
// its users (SUM and AVG of it keep their types). Any other root keeps its type. Returns `expr`
// itself when there is nothing to gain.
ExprPtr NarrowArithmetic(const ExprPtr& expr, const ColumnBounds& columns);

}  // namespace stele
