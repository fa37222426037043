#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libexec/expr/expr.h"
#include "libstore/table/auto_increment.h"
#include "libstore/table/transaction.h"

namespace stele {

// Fills in the AUTO_INCREMENT and generated columns of the rows that one statement or load writes.
class ComputedColumns {
 public:
  struct Options {
    int64_t now_micros = 0;  // For the defaults that generated columns read.
    bool partial = false;    // A NULL keeps the number of a stored key, as an omitted value does.
    bool dry_run = false;
  };

  ComputedColumns(Transaction& transaction, std::shared_ptr<const TableSnapshot> table,
                  Options options);

  // Takes what TableWriter::Append does, but with NULL where a number is wanted, and anything in
  // the generated columns and their marks. From any thread.
  void Fill(Batch& rows, RowChanges& changes);
  // After the last rows, and before the commit.
  void Finish();

 private:
  struct Generated {
    size_t position = 0;
    ExprPtr value;
    ExprPtr value_unless_deleted;        // The delete marks follow the table's columns.
    std::vector<size_t> varying_inputs;  // Those that the key does not decide.
  };

  void Number(Batch& rows, RowChanges& changes);
  void FillDefaults(Batch& rows, const RowChanges& changes) const;
  Column RowsThatKeep(const Generated& column, const RowChanges& changes, size_t rows) const;

  const std::shared_ptr<const TableSnapshot> table_;
  const TableSchema& schema_;
  const Options options_;
  size_t numbered_ = 0;
  std::optional<AutoIncrement> numbers_;
  std::vector<Generated> generated_;
  std::vector<size_t> defaulted_;  // Where an omitted value must hold the default.
};

}  // namespace stele
