#include "libexec/expr/dictionary_cache.h"

#include <array>
#include <cstring>

#include "libexec/expr/predicates.h"
#include "libexec/expr/simd.h"
#include "libstore/base/error.h"
#include "libstore/column/batch.h"

namespace stele {

bool DictionaryCache::Prepare(const Column& input, size_t rows,
                              const std::function<Column(Column)>& evaluate) {
  if (input.dictionary() != dictionary_) {
    *this = DictionaryCache();
    dictionary_ = input.dictionary();
  }
  if (results_ != nullptr) return true;
  rows_seen_ += rows;
  const size_t entries = dictionary_->size();
  if (failed_ || rows_seen_ < entries) return false;
  std::array parts = {*dictionary_, Column::Repeat(Physical::kString, Value(), 1)};
  parts[0].DropNulls();
  try {
    results_ = std::make_shared<const Column>(evaluate(Concatenate(parts)));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kInternal) throw;
    failed_ = true;
    return false;
  }
  some_entry_gives_null_ =
      results_->nulls() != nullptr && simd::CountEqual(results_->nulls(), entries, 1) != 0;
  return true;
}

RowSpan DictionaryCache::EntriesOf(const Column& input, Array<uint32_t>& storage) const {
  const size_t rows = input.size();
  const uint32_t* const codes = input.codes();
  const uint8_t* const nulls = input.nulls();
  if (nulls == nullptr) return {codes, rows};
  storage.resize(rows);
  uint32_t* const entries = storage.data();
  const auto null_entry = static_cast<uint32_t>(dictionary_->size());
  for (size_t i = 0; i < rows; ++i) entries[i] = nulls[i] != 0 ? null_entry : codes[i];
  return {entries, rows};
}

Column DictionaryCache::Lookup(const Column& input) const {
  Array<uint32_t> storage;
  const RowSpan entries = EntriesOf(input, storage);
  const bool has_nulls =
      results_->nulls() != nullptr && (some_entry_gives_null_ || input.nulls() != nullptr);
  if (results_->physical() != Physical::kString) {
    Column results = *results_;
    if (!has_nulls) results.DropNulls();
    return results.Gather(entries);
  }
  Column result = Column::AllocateCodes(results_, entries.size());
  std::memcpy(result.mutable_codes(), entries.data(), entries.size_bytes());
  if (has_nulls) {
    uint8_t* const nulls = result.AllocateNulls();
    for (size_t i = 0; i < entries.size(); ++i) nulls[i] = results_->nulls()[entries[i]];
  }
  return result;
}

void DictionaryCache::LookupTruths(const Column& input, Truth* out) {
  if (truths_.empty()) {
    truths_.resize(results_->size());
    ToTruths({*results_}, truths_.size(), truths_.data());
  }
  Array<uint32_t> storage;
  const RowSpan entries = EntriesOf(input, storage);
  const Truth* const truths = truths_.data();
#pragma GCC unroll 8
  for (size_t i = 0; i < entries.size(); ++i) out[i] = truths[entries[i]];
}

}  // namespace stele
