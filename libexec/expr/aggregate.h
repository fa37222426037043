#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/expr/expr.h"
#include "libstore/column/batch.h"

namespace stele {

struct AggregateFunction;

struct AggregateCall {
  const AggregateFunction* function = nullptr;
  std::vector<ExprPtr> args;  // None for COUNT(*).
  bool distinct = false;
  DataType type;
};

// Names are lower-case.
bool IsAggregateFunction(std::string_view name);
std::vector<std::string> AggregateFunctionNames();
std::string_view FunctionName(const AggregateCall& call);

// Applies the type rules as MakeCall does. COUNT(*) is "count" with no arguments.
AggregateCall MakeAggregate(std::string_view name, std::vector<ExprPtr> args, bool distinct);

// Its result over no rows: 0 for COUNT, NULL for most.
Value ValueOverNoRows(const AggregateCall& call);

// One aggregate's running state for groups numbered from 0, owned by one thread. It knows nothing
// of DISTINCT, which the operator applies first.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Adds empty groups, up to `groups` in all.
  virtual void Resize(size_t groups) = 0;
  // Adds row i of `args` to group groups[i].
  virtual void Update(std::span<const Column> args, RowSpan groups) = 0;
  // Adds the rows of `args` from ends[i - 1] (or 0) up to ends[i] to group groups[i].
  virtual void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) = 0;
  // Adds the group sources[i] of `other`, which was made for the same call, to group targets[i].
  virtual void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) = 0;
  // The results of `count` groups from `first`. Threads may call it at once.
  virtual Column Finish(size_t first, size_t count) const = 0;
};

std::unique_ptr<Accumulator> MakeAccumulator(const AggregateCall& call);

}  // namespace stele
