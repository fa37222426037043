#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "libexec/expr/expr.h"
#include "libstore/column/column.h"

namespace stele {

// A kernel's input: a flat column, or one value that stands for every row.
struct Operand {
  Column column;
  bool is_constant = false;

  // ANDed with a row's number, it gives that row's position in `column`.
  size_t row_mask() const { return is_constant ? 0 : ~size_t{0}; }
  bool IsNull(size_t row) const { return column.IsNull(row & row_mask()); }
};

// One application of a node to some rows.
class KernelCall {
 public:
  // With `strict`, a row is NULL when any argument is.
  // REQUIRES: rows > 0, and the first argument is not a constant if all the others are.
  KernelCall(const Expr& expr, std::span<const Operand> args, size_t rows, bool strict);

  const Expr& expr() const { return expr_; }
  std::span<const Operand> args() const { return args_; }
  DataType arg_type(size_t i) const { return expr_.args[i]->type; }
  size_t rows() const { return rows_; }

  // Marks the rows already known to be NULL, or is null. Their arguments hold any bits, and must
  // cause no error.
  const uint8_t* nulls() const { return marks_.nulls(); }

  // Uninitialised values of the node's type, NULL in those rows.
  Column AllocateResult() const;

 private:
  const Expr& expr_;
  std::span<const Operand> args_;
  size_t rows_;
  Column marks_;
};

using Kernel = Column (*)(const KernelCall& call);

// A condition's outcome for one row, so ordered that AND is the minimum and OR the maximum.
using Truth = uint8_t;
inline constexpr Truth kFalse = 0;
inline constexpr Truth kUnknown = 1;
inline constexpr Truth kTrue = 2;

}  // namespace stele
