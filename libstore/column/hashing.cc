#include "libstore/column/hashing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stele {
namespace {

template <bool kFirst, typename ValueAt>
void HashColumn(const Column& column, ValueAt value_at, uint64_t* __restrict hashes) {
  const uint8_t* const nulls = column.nulls();
  const size_t rows = column.size();
  for (size_t i = 0; i < rows; ++i) {
    const uint64_t hash = nulls != nullptr && nulls[i] != 0 ? kNullHash : HashValue(value_at(i));
    hashes[i] = kFirst ? hash : CombineHashes(hashes[i], hash);
  }
}

template <bool kFirst>
void HashColumn(const Column& column, uint64_t* hashes) {
  if (column.is_dictionary()) {
    const StringRef* const entries = column.dictionary()->values<StringRef>();
    const uint32_t* const codes = column.codes();
    HashColumn<kFirst>(
        column, [=](size_t i) -> const StringRef& { return entries[codes[i]]; }, hashes);
    return;
  }
  VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
    const T* const values = column.values<T>();
    HashColumn<kFirst>(
        column, [=](size_t i) -> const T& { return values[i]; }, hashes);
  });
}

}  // namespace

uint64_t HashLongText(const char* text, size_t size) { return XXH3_64bits(text, size); }

void HashRows(std::span<const Column> columns, uint64_t* hashes) {
  HashColumn<true>(columns[0], hashes);
  for (const Column& column : columns.subspan(1)) HashColumn<false>(column, hashes);
}

}  // namespace stele
