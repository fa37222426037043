#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "libstore/table/stored_table.h"

namespace stele {

// Fetches some columns of the live rows with given keys, through the key indexes of only the
// tablets that could hold them. Immutable, so threads share it freely.
class KeyLookup {
 public:
  // Returns false when no more rows are wanted.
  using Emit = std::function<bool(Batch rows)>;

  // With `bucket`, the keys of other buckets are left out. `table` must outlive it.
  // REQUIRES: a keyed table; `keys` holds its key columns, flat and in the key's order.
  KeyLookup(const TableSnapshot& table, const Batch& keys, std::optional<uint32_t> bucket);

  size_t tablet_count() const { return parts_.size(); }
  const Tablet& tablet(size_t index) const { return *parts_[index].tablet; }
  uint32_t bucket(size_t index) const { return parts_[index].bucket; }

  // Emits one tablet's rows in stored order, each once however often its key was given. `columns`
  // is as in ScanSpec.
  bool Read(size_t index, std::span<const size_t> columns, const Emit& emit) const;

 private:
  struct Part {
    const Tablet* tablet;
    uint32_t bucket;
    Batch keys;
  };

  Column ReadColumn(const Tablet& tablet, const FileRecord& file, const Segment& segment,
                    size_t column, RowSpan rows) const;

  const TableSnapshot& table_;
  const StoredTable& stored_;
  std::vector<Part> parts_;
};

}  // namespace stele
