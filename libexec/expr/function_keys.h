#pragma once

#include <optional>
#include <string_view>

#include "libexec/expr/aggregate.h"

// Names by which another process finds the functions of a bound expression, those that SQL cannot
// name included.
namespace stele {

// Nothing for a function that its caller defined for itself.
std::optional<std::string_view> KeyOf(const ScalarFunction& function);
// Null when there is none. An aggregate's key is its FunctionName.
const ScalarFunction* ScalarFunctionByKey(std::string_view key);
const AggregateFunction* AggregateFunctionByKey(std::string_view key);

// Those that binding puts in, each defined beside its kernel.
const ScalarFunction& AlignScaleFunction();
const ScalarFunction& AverageOfFunction();
const ScalarFunction& ExtractUnlessNullFunction();
const ScalarFunction& FitSumFunction();
const ScalarFunction& StoreCastFunction();
const ScalarFunction& StoreCastOfJsonFunction();
const ScalarFunction& UnixInstantFunction();

}  // namespace stele
