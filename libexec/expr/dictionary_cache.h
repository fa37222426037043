#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "libexec/expr/kernel.h"

namespace stele {

// An expression's results for every entry of the dictionary that its one input column last had.
class DictionaryCache {
 public:
  // Whether the results for `input`'s dictionary are at hand. They are computed, by `evaluate` over
  // a flat column, once as many rows as it has entries have asked for them: that wastes at most
  // half the work. If any entry fails, the answer stays false, since no row may use that entry.
  bool Prepare(const Column& input, size_t rows, const std::function<Column(Column)>& evaluate);

  bool IsPrepared(const Column& input) const {
    return results_ != nullptr && input.dictionary() == dictionary_;
  }

  // REQUIRES: Prepare returned true for this column's dictionary. Text comes back as a dictionary.
  Column Lookup(const Column& input) const;
  // REQUIRES: also, a BOOLEAN expression.
  void LookupTruths(const Column& input, Truth* out);

 private:
  // The entry of each row, in `storage` if that differs from its code.
  RowSpan EntriesOf(const Column& input, Array<uint32_t>& storage) const;

  std::shared_ptr<const Column> dictionary_;
  size_t rows_seen_ = 0;
  bool failed_ = false;
  std::shared_ptr<const Column> results_;  // One per entry, then one for NULL.
  bool some_entry_gives_null_ = false;
  Array<Truth> truths_;  // The same results, made on first use.
};

}  // namespace stele
