#include "libexec/expr/partial_aggregates.h"

#include <utility>

#include "libexec/expr/function.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/per_row.h"

namespace stele {
namespace {

std::optional<Int128> RoundedAverage(RowContext& context, Int128 sum, Int128 count) {
  if (count <= 0) return {};
  const int digits = context.type().scale - context.arg_type(0).scale;
  const Int128 whole = context.Fit(Rescale(sum / count, digits, Rounding::kTowardZero));
  return context.Fit(whole + DivideRounding(sum % count * kPowersOfTen[digits], count,
                                            Rounding::kHalfAwayFromZero));
}

constexpr ScalarFunction kAverageOf = {
    "average_of", "", "", "", 2, 2, nullptr, PerRow<RoundedAverage>, NullRule::kStrictOrMore};

Int128 FitSum(RowContext& context, Int128 sum) { return context.Fit(sum); }

constexpr ScalarFunction kFitSum = {"sum", "", "sum", "", 1, 1, nullptr, PerRow<FitSum>};

}  // namespace

AggregateCall OverPartOfRows(AggregateCall call) {
  if (FunctionName(call) == "sum" && call.args[0]->type.id == TypeId::kBigInt) {
    call.type = DataType::LargeInt();
  }
  return call;
}

AggregateCall MakeSumOfParts(ExprPtr part, DataType type) {
  AggregateCall call = MakeAggregate("sum", {std::move(part)}, false);
  call.type = type;
  return call;
}

ExprPtr MakeSumOfOnePart(ExprPtr part, DataType type) {
  const bool narrows = part->type.id == TypeId::kLargeInt && type.id == TypeId::kBigInt;
  return narrows ? BoundCall(kFitSum, type, {std::move(part)}) : MakeCast(std::move(part), type);
}

ExprPtr MakeAverageOf(ExprPtr sum, ExprPtr count, DataType type) {
  if (type.is_decimal()) return BoundCall(kAverageOf, type, {std::move(sum), std::move(count)});
  return MakeCall("divide", {MakeCast(std::move(sum), type), MakeCast(std::move(count), type)});
}

const ScalarFunction& AverageOfFunction() { return kAverageOf; }
const ScalarFunction& FitSumFunction() { return kFitSum; }

}  // namespace stele
