#pragma once

#include <span>
#include <vector>

#include "libexec/expr/aggregate.h"

namespace stele {

// An accumulator whose states can travel to another node, as rows. Every one is such, unless
// KeepsItsValues(call).
class PortableAccumulator : public Accumulator {
 public:
  // The states of `count` groups from `first`, always in the same forms. Threads may call it at
  // once.
  virtual std::vector<Column> Export(size_t first, size_t count) const = 0;
  // Adds the state in row i, which was exported for the same call, to group groups[i].
  virtual void Import(std::span<const Column> states, RowSpan groups) = 0;
};

}  // namespace stele
