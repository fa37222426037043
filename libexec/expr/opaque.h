#pragma once

#include <string_view>

#include "libstore/base/error.h"
#include "libstore/column/data_type.h"

namespace stele {

// BITMAP and HLL values have no order and no equality. `use` is such as "compared".
inline void RefuseOpaque(DataType type, std::string_view use) {
  if (!type.is_opaque()) return;
  Fail(ErrorCode::kInvalid, "a value of type {} cannot be {}; read it with {}", ToString(type), use,
       type.id == TypeId::kBitmap ? "bitmap_count() or bitmap_to_string()" : "hll_cardinality()");
}

// Nor do they convert to or from other types.
inline void RefuseOpaqueConversion(DataType from, DataType to) {
  if (from == to || from.id == TypeId::kNull) return;
  if (from.is_opaque()) RefuseOpaque(from, "used as " + ToString(to));
  if (!to.is_opaque()) return;
  Fail(ErrorCode::kInvalid, "a value of type {} is needed here, not {}; make one with {}",
       ToString(to), ToString(from),
       to.id == TypeId::kBitmap ? "to_bitmap() or bitmap_from_string()" : "hll_hash()");
}

}  // namespace stele
