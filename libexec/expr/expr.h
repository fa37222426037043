#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libstore/column/data_type.h"
#include "libstore/column/value.h"

namespace stele {

// Names one column of one plan node's output, uniquely within a statement.
using ColumnId = uint32_t;

struct ScalarFunction;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

enum class ExprKind : uint8_t {
  kColumn,
  kConstant,
  kCast,     // args[0] as `type`; NULL where it does not fit.
  kCompare,  // args[0] `compare` args[1], whose physical forms and scales agree.
  kAnd,      // Two or more args, none of them a kAnd.
  kOr,       // Two or more args, none of them a kOr.
  kNot,
  kIsNull,
  kIn,    // args[0] IN (args[1], ...), all kConstant in its physical form and scale.
  kCase,  // when, then, when, then, ..., else. A branch is evaluated only for the rows that take
          // it.
  kCall,  // `function` over args. Arithmetic is "add", "subtract", "multiply", "divide",
          // "int_divide", "mod" and "negate"; LIKE is "like".
};

enum class CompareOp : uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kNullSafeEqual,
};

// A typed scalar expression: an immutable tree whose nodes may be shared. Build it with
// make_expr.h.
struct Expr {
  ExprKind kind = ExprKind::kConstant;
  DataType type;
  std::vector<ExprPtr> args;
  ColumnId column = 0;
  Value value;
  CompareOp compare = CompareOp::kEqual;
  const ScalarFunction* function = nullptr;
};

}  // namespace stele
