#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "libstore/table/transaction.h"

// A batch's RowChanges travel with its rows as bits, in 64-bit columns that follow the schema's, so
// that routing, buffering and spilling need not know of them. A batch of whole rows has none.
namespace stele {

// These throw Error(kInvalid) if the table does not allow it.
void RequirePartialUpdates(const TableSchema& schema, const TableName& table);
void RequireOmittable(const TableSchema& schema, const TableName& table, size_t column);
void RequireDeletesByKey(const TableSchema& schema, const TableName& table);

// Returns `rows` with their marks. Throws Error(kBadInput) for a NULL that would be stored in a NOT
// NULL column, and Error(kInvalid) for changes that the table cannot take.
Batch AttachChanges(const TableSchema& schema, const TableName& table, const Batch& rows,
                    const RowChanges& changes);

// Reads the marks of a batch, which must outlive it.
class ChangeMarks {
 public:
  ChangeMarks(const TableSchema& schema, const Batch& rows);

  bool Deletes(size_t row) const { return Has(row, 0); }
  bool Omits(size_t row, size_t column) const { return Has(row, column + 1); }
  bool OmitsAny(size_t row) const;
  bool AnyOmits(RowSpan rows, size_t column) const;

 private:
  bool Has(size_t row, size_t bit) const {
    return !words_.empty() && (words_[bit / 64][row] >> (bit % 64) & 1) != 0;
  }

  std::vector<const uint64_t*> words_;
};

}  // namespace stele
