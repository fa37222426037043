#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libexec/expr/expr.h"
#include "libstore/column/batch.h"

// Vectorized evaluation. An evaluator belongs to one thread and is cheap to make. `layout` names
// the columns of the batches that it will see. Work on a dictionary column is done once per entry
// while that is the cheaper way, and cached across batches.
namespace stele {

class ExprEvaluator {
 public:
  ExprEvaluator(std::span<const ExprPtr> exprs, std::span<const ColumnId> layout);
  ExprEvaluator(ExprEvaluator&&) noexcept;
  ~ExprEvaluator();

  // One column per expression; a common subexpression is computed once, and a bare column is passed
  // on as it came, dictionary and all.
  Batch Evaluate(const Batch& input);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

class FilterEvaluator {
 public:
  FilterEvaluator(const ExprPtr& condition, std::span<const ColumnId> layout);
  FilterEvaluator(FilterEvaluator&&) noexcept;
  ~FilterEvaluator();

  // Writes the ascending positions of the rows for which the condition is TRUE; returns how many.
  // `kept` has room for input.rows positions and is padded like a Buffer.
  size_t Select(const Batch& input, uint32_t* kept);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace stele
