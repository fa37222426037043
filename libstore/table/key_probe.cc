#include "libstore/table/key_probe.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "libstore/column/hashing.h"
#include "libstore/column/ordering.h"
#include "libstore/column/sort_rows.h"

namespace stele {
namespace {

// REQUIRES: the positions ascend.
template <typename T>
void KeepElements(Array<T>& elements, RowSpan positions) {
  for (size_t i = 0; i < positions.size(); ++i) elements[i] = elements[positions[i]];
  elements.resize(positions.size());
}

}  // namespace

Array<uint32_t> AllRows(size_t count) {
  Array<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Batch KeyColumnsOf(const TableSchema& schema, const Batch& rows) {
  Batch keys{{}, rows.rows};
  for (const size_t c : schema.key) keys.columns.push_back(rows.columns[c]);
  return keys;
}

SortedKeys::SortedKeys(const Batch& input) {
  std::vector<SortColumn> columns;
  for (const Column& column : input.columns) columns.push_back({column, SortOrder()});
  input_rows = SortRows(columns);
  is_input = std::is_sorted(input_rows.begin(), input_rows.end());
  keys = is_input ? input : input.Gather(input_rows);
}

Array<uint8_t> SortedKeys::MarkRepeats() const {
  Array<uint8_t> repeats(keys.rows, 1);
  uint8_t* const marks = repeats.data();
  const size_t rows = keys.rows;
  marks[0] = 0;
  for (const Column& column : keys.columns) {
    VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
      const T* const values = column.values<T>();
      const uint8_t* const nulls = column.nulls();
      for (size_t i = 1; i < rows; ++i) {
        const bool any_null = nulls != nullptr && (nulls[i] | nulls[i - 1]) != 0;
        marks[i] &= any_null ? nulls[i] == nulls[i - 1] : ValueEqual(values[i], values[i - 1]);
      }
    });
  }
  return repeats;
}

void SortedKeys::Keep(RowSpan positions) {
  if (positions.size() == keys.rows) return;
  keys = keys.Gather(positions);
  KeepElements(input_rows, positions);
  is_input = false;
}

KeyProbe::KeyProbe(const TableSchema& schema, Batch keys)
    : first_column_id_(schema.columns[schema.key[0]].id),
      keys_(std::move(keys)),
      missing_(keys_.rows) {}

KeyMatches KeyProbe::FindLive(const Segment& segment,
                              const std::function<DeleteBitmap()>& deleted) {
  if (done() || LiesOutside(segment)) return {};
  if (hashes_.empty()) {
    hashes_.resize(keys_.rows);
    HashRows(keys_.columns, hashes_.data());
    positions_ = AllRows(keys_.rows);
    found_.resize(keys_.rows, 0);
  } else if (missing_ < keys_.rows / 4 * 3) {
    DropFound();
  }
  KeyMatches matches = segment.FindKeys(keys_, hashes_);
  if (matches.keys.empty()) return matches;

  const DeleteBitmap dead = deleted();
  size_t live = 0;
  for (size_t i = 0; i < matches.keys.size(); ++i) {
    if (dead.Contains(matches.rows[i])) continue;
    found_[matches.keys[i]] = 1;
    matches.keys[live] = positions_[matches.keys[i]];
    matches.rows[live++] = matches.rows[i];
  }
  matches.keys.resize(live);
  matches.rows.resize(live);
  missing_ -= live;
  return matches;
}

bool KeyProbe::LiesOutside(const Segment& segment) const {
  const ColumnStatistics& bounds = segment.Statistics(first_column_id_);
  const Column& first = keys_.columns[0];
  if (bounds.nulls == 0 && first.ValueAt(keys_.rows - 1) < bounds.min) return true;
  return !bounds.max.is_null() && bounds.max < first.ValueAt(0);
}

void KeyProbe::DropFound() {
  Array<uint32_t> kept(keys_.rows);
  size_t count = 0;
  for (uint32_t i = 0; i < keys_.rows; ++i) {
    kept[count] = i;
    count += found_[i] == 0 ? 1 : 0;
  }
  kept.resize(count);
  keys_ = keys_.Gather(kept);
  KeepElements(hashes_, kept);
  KeepElements(positions_, kept);
  KeepElements(found_, kept);
}

}  // namespace stele
