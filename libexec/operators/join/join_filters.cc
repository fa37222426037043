#include "libexec/operators/join/join_filters.h"

#include <algorithm>
#include <bit>

#include "libexec/operators/join/dense_keys.h"
#include "libstore/column/hashing.h"

namespace stele {
namespace {

// So few keys are worth listing, since a list also prunes buckets and pages.
constexpr size_t kMostListedKeys = 8;

Array<uint64_t> HashesOf(const Column& column) {
  Array<uint64_t> hashes(column.size());
  HashRows({&column, 1}, hashes.data());
  return hashes;
}

InFilter ListOf(const Column& keys, size_t column) {
  InFilter list{column, {}, false};
  for (size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) list.values.push_back(keys.ValueAt(row));
  }
  return list;
}

void AddBitmap(const std::shared_ptr<const KeyBitmap>& bitmap, const ColumnStatistics& statistics,
               size_t column, ScanSpec& spec) {
  uint64_t present = 0;
  for (const uint64_t word : bitmap->words) present += static_cast<uint64_t>(std::popcount(word));
  const bool has_gaps = present < bitmap->span;
  if (has_gaps) spec.bitmaps.push_back({column, bitmap});
  if (statistics.min.is_null()) return;
  const Int128 stored_span = statistics.max.integer() - statistics.min.integer() + 1;
  const Int128 span = bitmap->span;
  if (!has_gaps || 2 * span < stored_span) {
    spec.ranges.push_back(
        {column, Value::Integer(bitmap->first), Value::Integer(bitmap->first + span - 1)});
  }
}

}  // namespace

// All four of a key's bits share a word, so a test is one load.
class JoinFilters::BloomFilter {
 public:
  explicit BloomFilter(const Column& keys)
      : words_(std::bit_ceil(keys.size() / kKeysPerWord + 1), 0) {
    for (const uint64_t hash : HashesOf(keys)) words_[WordOf(hash)] |= BitsOf(hash);
  }

  class Predicate final : public RowPredicate {
   public:
    explicit Predicate(std::shared_ptr<const BloomFilter> filter) : filter_(std::move(filter)) {}

    size_t Select(const Batch& input, uint32_t* kept) override {
      const Array<uint64_t> hashes = HashesOf(input.columns[0]);
      const BloomFilter& filter = *filter_;
      size_t count = 0;
      for (uint32_t row = 0; row < input.rows; ++row) {
        kept[count] = row;
        count += (BitsOf(hashes[row]) & ~filter.words_[filter.WordOf(hashes[row])]) == 0 ? 1 : 0;
      }
      return count;
    }

   private:
    std::shared_ptr<const BloomFilter> filter_;
  };

 private:
  static constexpr size_t kKeysPerWord = 5;

  size_t WordOf(uint64_t hash) const { return (hash >> 32) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    const auto bit = [hash](int shift) { return uint64_t{1} << ((hash >> shift) & 63); };
    return bit(0) | bit(6) | bit(12) | bit(18);
  }

  Array<uint64_t> words_;
};

JoinFilters::JoinFilters(std::vector<Column> keys, std::shared_ptr<const KeyBitmap> first_bitmap) {
  for (Column& values : keys) {
    keys_.push_back({std::move(values), std::exchange(first_bitmap, nullptr), nullptr});
  }
}

void JoinFilters::AddToScan(size_t key, const TableSnapshot& table, size_t column, ScanSpec& spec) {
  Key& own = keys_[key];
  if (own.values.size() <= kMostListedKeys) {
    spec.in_lists.push_back(ListOf(own.values, column));
    return;
  }
  if (own.bitmap == nullptr && own.bloom == nullptr) {
    // Making the filter would cost more than it can save.
    if (own.values.size() > 4 * table.live_rows()) return;
    own.bitmap = MakeKeyBitmap(own.values);
    if (own.bitmap == nullptr) own.bloom = std::make_shared<BloomFilter>(own.values);
  }
  if (own.bitmap != nullptr) {
    AddBitmap(own.bitmap, table.Statistics(column), column, spec);
    return;
  }
  spec.row_filters.push_back(
      {{column},
       [bloom = own.bloom] { return std::make_unique<BloomFilter::Predicate>(bloom); },
       /*optional=*/true});
}

}  // namespace stele
