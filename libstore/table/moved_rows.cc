#include "libstore/table/moved_rows.h"

#include <algorithm>

#include "libstore/base/cancellation.h"
#include "libstore/column/hashing.h"
#include "libstore/segment/segment.h"
#include "libstore/table/segment_layouts.h"

namespace stele {

void MovedRows::Add(const FileRecord& segment, const DeleteBitmap& rows) {
  ReadRows(segment, rows, true, [&](RowSpan, const Batch& values, const uint64_t* hashes) {
    const auto batch = static_cast<uint32_t>(batches_.size());
    batches_.push_back(values);
    for (uint32_t row = 0; row < values.rows; ++row) {
      if (const auto known = Find(values, row, hashes[row]); known != wanted_.end()) {
        ++known->second.copies;
      } else {
        wanted_.emplace(hashes[row], Wanted{batch, row, 1});
      }
    }
  });
}

Array<uint32_t> MovedRows::TakeMatches(const FileRecord& segment, const DeleteBitmap& deleted) {
  Array<uint32_t> matches;
  ReadRows(segment, deleted, false, [&](RowSpan rows, const Batch& values, const uint64_t* hashes) {
    for (size_t row = 0; row < values.rows; ++row) {
      const auto found = Find(values, row, hashes[row]);
      if (found == wanted_.end()) continue;
      matches.push_back(rows[row]);
      if (--found->second.copies == 0) wanted_.erase(found);
    }
  });
  return matches;
}

void MovedRows::ReadRows(const FileRecord& file, const DeleteBitmap& set, bool in_set,
                         const Visit& visit) {
  const std::shared_ptr<const Segment> segment = UnderSchema(schema_, files_.OpenSegment(file));
  const Array<uint64_t> mask = set.ToMask(file.rows);
  Array<uint32_t> rows;
  Array<uint64_t> hashes(kBatchRows);
  for (uint32_t row = 0; row < file.rows;) {
    ThrowIfCancelled();
    for (rows.clear(); row < file.rows && rows.size() < kBatchRows; ++row) {
      if (((mask[row / 64] >> (row % 64) & 1) != 0) == in_set) rows.push_back(row);
    }
    if (rows.empty()) return;
    Batch values{{}, rows.size()};
    for (const ColumnSchema& column : schema_.columns) {
      values.columns.push_back(segment->Read(column.id, rows));
    }
    HashRows(values.columns, hashes.data());
    visit(rows, values, hashes.data());
  }
}

MovedRows::WantedByHash::iterator MovedRows::Find(const Batch& values, size_t row, uint64_t hash) {
  const auto [first, last] = wanted_.equal_range(hash);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    return std::ranges::equal(batches_[entry.second.batch].columns, values.columns,
                              [&](const Column& a, const Column& b) {
                                return a.ValueAt(entry.second.row) == b.ValueAt(row);
                              });
  });
  return found == last ? wanted_.end() : found;
}

}  // namespace stele
