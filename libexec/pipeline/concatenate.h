#pragma once

#include <span>

#include "libstore/column/batch.h"

namespace stele {

// Like Concatenate, but a column stays a dictionary when all its parts are small ones, so that
// later filters and groupings still work on codes.
Batch ConcatenateKeepingDictionaries(std::span<const Batch> parts,
                                     std::span<const Physical> physicals);

}  // namespace stele
