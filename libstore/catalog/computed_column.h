#pragma once

#include "libstore/catalog/table_schema.h"

namespace stele {

// Whoever writes rows computes these for each of them, in case its key is new.
inline bool IsComputed(const ColumnSchema& column) {
  return column.auto_increment_start || !column.generated_as.empty();
}

// What ON UPDATE CURRENT_TIMESTAMP stores.
inline Value UpdateTimeOf(ColumnSchema column, int64_t now_micros) {
  column.default_kind = DefaultKind::kCurrentTimestamp;
  return column.DefaultAt(now_micros).value_or(Value());
}

}  // namespace stele
