#pragma once

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/make_expr.h"
#include "libstore/base/error.h"
#include "libstore/column/column_builder.h"

namespace stele {

using Values = std::vector<Value>;

class Dice {
 public:
  explicit Dice(uint64_t seed) : generator_(seed) {}

  size_t Below(size_t limit) { return generator_() % limit; }
  int Between(int low, int high) { return low + static_cast<int>(Below(high - low + 1)); }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  template <typename Items>
  auto Pick(const Items& items) {
    return items[Below(std::size(items))];
  }
  // Of either sign and up to `digits` digits, often with all of them nines.
  Int128 Digits(int digits) {
    const Int128 limit = kPowersOfTen[OneIn(2) ? digits : Between(0, digits)];
    const Int128 random = (Int128{static_cast<int64_t>(generator_() >> 1)} << 64) | generator_();
    return (OneIn(8) ? limit - 1 : random % limit) * (OneIn(2) ? 1 : -1);
  }

 private:
  std::mt19937_64 generator_;
};

inline Column ColumnOf(Physical physical, const Values& values) {
  ColumnBuilder builder(physical);
  for (const Value& value : values) builder.Append(value);
  return builder.Finish();
}

inline Values ValuesOf(const Column& column) {
  Values values;
  for (size_t row = 0; row < column.size(); ++row) values.push_back(column.ValueAt(row));
  return values;
}

inline ExprPtr Number(int64_t value) {
  return MakeConstant(Value::Integer(value), DataType::BigInt());
}
inline ExprPtr Text(std::string text) {
  return MakeConstant(Value::Text(std::move(text)), DataType::String());
}

// Column i has the id i.
inline Values Evaluate(const ExprPtr& expr, const std::vector<Column>& columns) {
  std::vector<ColumnId> layout(columns.size());
  std::iota(layout.begin(), layout.end(), 0);
  return ValuesOf(
      ExprEvaluator({&expr, 1}, layout).Evaluate({columns, columns[0].size()}).columns[0]);
}

// Nothing if it overflows.
template <typename Compute>
std::optional<Value> UnlessOverflow(Compute compute) {
  try {
    return compute();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOverflow) throw;
    return std::nullopt;
  }
}

// Runs `test` with each instruction set that this machine has, down to the portable one.
template <typename Test>
void ForEachInstructionSet(Test test) {
  for (int64_t left = hwy::SupportedTargets() & HWY_TARGETS; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    CAPTURE(hwy::TargetName(left & -left));
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace stele
