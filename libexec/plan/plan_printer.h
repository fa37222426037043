#pragma once

#include <string>

#include "libexec/plan/plan.h"

namespace stele {

// The plan as EXPLAIN shows it: one line per node with its estimated rows, children indented, a
// join's probe side before its build side, and shared plans at the end. Each line ends in '\n'.
std::string PrintPlan(const QueryPlan& plan);

}  // namespace stele
