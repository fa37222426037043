#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "libexec/plan/plan.h"

namespace stele {

// What one node did, added up over all the times that it ran.
struct NodeProfile {
  uint64_t rows = 0;         // That it gave its parent.
  uint64_t nanoseconds = 0;  // Its own, over all threads.
  // Under StarRocks's names, where it has one: "BloomFilterFilterRows".
  std::map<std::string, uint64_t> counters;
  bool cut_short = false;                    // A LIMIT above it wanted no more rows.
  std::vector<std::string> by_backend = {};  // On a cluster, a line on each one's part.
};

// A node that never ran has no entry. That of null is about the whole run.
using Profile = std::unordered_map<const PlanNode*, NodeProfile>;

}  // namespace stele
