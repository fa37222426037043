#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>

#include "libstore/table/transaction.h"

namespace stele {

class CatalogTransaction;

// The numbers of a table's AUTO_INCREMENT column, for one statement or load. It reserves ranges by
// commits of their own, so no number is given twice, whatever becomes of the transaction.
class AutoIncrement {
 public:
  // A dry run reserves nothing. REQUIRES: `column` is the table's AUTO_INCREMENT column.
  AutoIncrement(Transaction& transaction, const TableSnapshot& table, size_t column, bool dry_run);

  // Replaces each NULL by a new number, in ascending order and above all the values seen so far.
  // Leaves alone the rows that `deletes` marks, as in RowChanges. From any thread.
  Column Fill(const Column& values, const Column& deletes);

  // Returns the unused numbers if it can, and moves the counter past the values that were given.
  // Call it after the last Fill, and before the commit.
  void Finish();

 private:
  void SkipPast(int64_t value);
  void Reserve(uint64_t needed);

  CatalogTransaction& transaction_;
  const TableName table_;
  const uint64_t table_id_;
  const bool dry_run_;
  bool is_shared_ = false;  // Other writers may be numbering the table's rows.

  std::mutex mutex_;
  uint64_t counter_ = 0;  // The catalog's, as last seen.
  uint64_t next_ = 0;     // No number below this one is given.
  uint64_t end_ = 0;      // Of the reserved numbers; none are left if it is not above next_.
  uint64_t given_ = 0;
};

}  // namespace stele
