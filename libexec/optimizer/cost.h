#pragma once

#include "libexec/plan/plan.h"

// The CPU cost of operators, in about nanoseconds.
namespace stele {

struct InputSize {
  double rows = 0;
  double row_bytes = 0;
};

struct JoinSizes {
  InputSize left;
  InputSize right;
  double matching_pairs = 0;
  bool has_keys = false;
};

struct JoinChoice {
  double cost = 0;
  bool build_left = false;
};

// The cheaper way to run a join, not counting its inputs or the rows that it outputs.
JoinChoice CheapestJoin(JoinType type, const JoinSizes& sizes);

// Of handing rows to the next operator.
double OutputCost(InputSize output);

}  // namespace stele
