#pragma once

#include <cstdint>
#include <functional>

#include "libstore/table/stored_table.h"
#include "libstore/table/transaction.h"

namespace stele {

// One of a transaction's changes to the rows of one table. One thread calls these, in this order.
class RowStep {
 public:
  virtual ~RowStep() = default;

  // Does all the work that needs no lock.
  virtual void Finish() = 0;
  // Instead of finishing.
  virtual void Discard() = 0;
  // Whether the finished step changes nothing.
  virtual bool empty() const = 0;

  // Moves the step onto `latest`: the table with others' commits, then the transaction's earlier
  // steps. `others_wrote` tells whether those commits changed its rows. Throws Error(kConflict)
  // if it cannot. REQUIRES: the table's lock is held.
  virtual void Rebase(const StoredTable& latest, const std::function<bool()>& others_wrote) = 0;
  // May be called for several edits, before Rebase too.
  virtual void Publish(CatalogEdit& edit, uint64_t table_id) const = 0;
  virtual void Count(CommitResult& result) const = 0;
};

[[noreturn]] void FailRowsChanged(const TableName& table);

}  // namespace stele
