#pragma once

#include <string_view>
#include <vector>

#include "libexec/plan/binder/binder.h"

// The functions whose value comes from the session and holds for the whole statement.
namespace stele {

// Null when the call is to no such function. Errors have no place yet.
ExprPtr CallContextFunction(std::string_view name, const std::vector<ExprPtr>& args,
                            const BindContext& context);

// What a call of this function means as a column's default; kNone when nothing.
DefaultKind ClockDefaultOf(std::string_view name);

}  // namespace stele
