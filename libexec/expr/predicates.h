#pragma once

#include <cstddef>
#include <span>

#include "libexec/expr/kernel.h"

// The kernels of conditions. Each writes one Truth per row.
namespace stele {

// REQUIRES: at most one operand is a constant.
void CompareRows(CompareOp op, const Operand& a, const Operand& b, size_t rows, Truth* out);

// Between Truths and a BOOLEAN column.
void ToTruths(const Operand& booleans, size_t rows, Truth* out);
Column FromTruths(const Truth* truths, size_t rows);

// The items of an IN list.
class ValueSet {
 public:
  ValueSet(Physical physical, std::span<const ExprPtr> constants);

  // REQUIRES: a flat column.
  void Test(const Column& input, Truth* out) const;

 private:
  template <typename T>
  void TestValues(const T* values, size_t rows, const uint8_t* nulls, Truth* out) const;

  Column items_;           // Those that are not NULL.
  Array<uint32_t> slots_;  // Open addressing: an item's position plus one. Empty for a short list.
  Truth if_absent_ = kFalse;  // kUnknown when an item is NULL.
};

}  // namespace stele
