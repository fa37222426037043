#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "libexec/expr/dictionary_cache.h"
#include "libexec/expr/kernel.h"
#include "libexec/expr/predicates.h"

namespace stele {

// One distinct subexpression, prepared for evaluation by one thread.
struct Step {
  const Expr* expr = nullptr;
  std::vector<Step*> args;  // Without an IN list's items.
  size_t uses = 0;
  bool is_volatile = false;
  // The position of the one input column that it reads, if it reads just one.
  std::optional<size_t> only_input;
  bool reads_input = false;

  Operand constant;                      // kConstant
  std::optional<ValueSet> items;         // kIn
  std::optional<DictionaryCache> cache;  // When it is a deterministic function of one text column.

  bool is_leaf() const {
    return expr->kind == ExprKind::kColumn || expr->kind == ExprKind::kConstant;
  }
};

// Expressions as a graph in which equal subexpressions are one Step.
class Program {
 public:
  Program(std::span<const ExprPtr> exprs, std::span<const ColumnId> layout);

  std::span<Step* const> roots() const { return roots_; }

 private:
  class Compiler;

  std::vector<ExprPtr> exprs_;
  std::deque<Step> steps_;
  std::vector<Step*> roots_;
};

}  // namespace stele
