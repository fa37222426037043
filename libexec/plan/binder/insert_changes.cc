#include "libexec/plan/binder/insert_changes.h"

#include <algorithm>
#include <string_view>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/delete_marker.h"

namespace stele {
namespace {

Column ParseMarkers(const Column& markers) {
  Column deletes = Column::Allocate(Physical::kInt64, markers.size());
  for (size_t row = 0; row < markers.size(); ++row) {
    const std::string_view text = markers.IsNull(row) ? "NULL" : markers.TextAt(row).view();
    const std::optional<bool> marker = ParseDeleteMarker(text);
    if (!marker) Fail(ErrorCode::kBadInput, "{}", DescribeBadDeleteMarker(text));
    deletes.mutable_values<int64_t>()[row] = *marker ? 1 : 0;
  }
  return deletes;
}

}  // namespace

RowChanges InsertChanges::TakeFrom(Batch& rows) const {
  RowChanges changes;
  if (rows.rows == 0) return changes;
  if (has_delete_marker) {
    changes.deletes = ParseMarkers(rows.columns.back());
    rows.columns.pop_back();
  }
  if (kept.empty() && !missing_sequence) return changes;
  const Column all = Column::Repeat(Physical::kInt64, Value::Integer(1), rows.rows);
  changes.omitted.resize(rows.columns.size());
  for (size_t c = 0; c < kept.size(); ++c) {
    if (kept[c]) changes.omitted[c] = all;
  }
  if (missing_sequence) {
    const int64_t* const deletes = changes.deletes.values<int64_t>();
    if (std::count(deletes, deletes + rows.rows, 0) != 0) FailMissingSequence(sequence_name);
    changes.omitted[*missing_sequence] = all;
  }
  return changes;
}

void FailMissingSequence(const std::string& column_name) {
  Fail(ErrorCode::kInvalid,
       "the sequence column {} decides which row of a key wins; give it a value",
       QuoteForMessage(column_name));
}

}  // namespace stele
