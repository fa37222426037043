#pragma once

#include "libexec/expr/kernel.h"

namespace stele {

// Whether every value of `from` casts to one that is not NULL.
bool CastAlwaysFits(DataType from, DataType to);

// The kernel of a kCast.
Column CastKernel(const KernelCall& call);

}  // namespace stele
