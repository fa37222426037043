#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libstore/column/column.h"

namespace stele {

// A text column as its distinct values and a code for each row.
struct Dictionary {
  // Ascending, so that codes compare as their text does. They point into the column's text.
  std::vector<StringRef> entries;
  // The codes in order of first appearance, with 0 under a NULL; `ranks` maps them to `entries`.
  Array<uint16_t> codes;
  std::vector<uint16_t> ranks;
};

// Nothing when too few values repeat, or all are NULL. Takes a column of either form.
std::optional<Dictionary> BuildDictionary(const Column& column);

}  // namespace stele
