#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "libstore/table/transaction.h"

namespace stele {

// What an INSERT's rows do, other than replace the whole row with their key.
struct InsertChanges {
  // The plan's output then ends with one more column: the markers, as text.
  bool has_delete_marker = false;
  // For each of the table's columns, whether the stored value stays. Empty: none does.
  std::vector<bool> kept;
  // The sequence column, if the statement leaves it out and so may only delete.
  std::optional<size_t> missing_sequence;
  std::string sequence_name;

  std::optional<size_t> merge_condition;
  bool refuse_new_keys = false;
  bool is_partial = false;  // Even if it happens to give every column.

  // Takes a batch of the plan's output, and leaves the table's columns in it.
  RowChanges TakeFrom(Batch& rows) const;
};

[[noreturn]] void FailMissingSequence(const std::string& column_name);

}  // namespace stele
