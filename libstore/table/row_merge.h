#pragma once

#include <cstddef>
#include <cstdint>

#include "libstore/table/stored_rows.h"
#include "libstore/table/value_folds.h"
#include "libstore/table/write_context.h"

// What a key's changes make of its stored row. They apply one by one in input order, so the outcome
// is the same however the input is cut into batches, flushes and commits.
namespace stele {

// Rows with their change marks, grouped by key.
class ChangesByKey {
 public:
  // REQUIRES: flat columns, in input order.
  ChangesByKey(const TableSchema& schema, Batch rows);

  const Batch& rows() const { return rows_; }
  // Ascending and distinct.
  const Batch& keys() const { return keys_; }
  // Each key's positions in rows().
  KeyGroups groups() const { return {members_, starts_}; }

  // Keeps only the keys at these ascending positions.
  void Keep(RowSpan positions);

 private:
  Batch rows_;
  Batch keys_;
  Array<uint32_t> members_;
  Array<uint32_t> starts_;
};

struct MergedRows {
  // Both are in key order. Tombstones hold the key's columns and then the sequence.
  Batch rows;
  Batch tombstones;
  // The keys whose stored rows or tombstones, if they have any, are now dead.
  Array<uint32_t> changed_keys;
  // The changes that were refused, or that replaced a row of the same write.
  Array<uint32_t> superseding;
};

// `stored` was searched for changes.keys(), and its segments from `first_own_segment` on come from
// the same write. Throws Error(kBadInput) for a partial update that cannot add its key.
MergedRows MergeRows(const WriteContext& context, const ChangesByKey& changes,
                     const StoredRows& stored, size_t first_own_segment);

}  // namespace stele
