#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libstore/column/batch.h"

// What the readers of all input formats are given, and what they give back.
namespace stele {

struct InputColumn {
  std::string name;
  DataType type;
  bool nullable = true;
  std::optional<Value> fallback;  // For input that lacks the column; nothing if it must be there.
};

// The columns that an input's rows must fill.
struct InputTarget {
  std::vector<InputColumn> columns;
  bool ignore_new_columns = false;
  bool default_missing_columns = false;
};

// Takes batches with all the target's columns, from several threads at once. `position` counts them
// from 0 in input order. A batch may be empty.
using BatchSink = std::function<void(uint64_t position, const Batch& rows)>;

struct InputSummary {
  uint64_t batches = 0;
  uint64_t rows = 0;  // After a bad row: those up to and including it.
  std::vector<std::string> warnings;
};

}  // namespace stele
