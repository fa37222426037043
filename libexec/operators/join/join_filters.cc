#include "libexec/operators/join/join_filters.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "libexec/plan/scan_conditions.h"
#include "libstore/column/hashing.h"
#include "libstore/column/ordering.h"
#include "libstore/encoding/page_rows.h"

namespace stele {
namespace {

// A short list is as quick to test as any other filter. A longer one must prune something.
constexpr size_t kShortList = 8;
constexpr size_t kLongestList = 1024;
// With more keys, hardly a page's Bloom index would reject them all.
constexpr size_t kLongestListForIndex = 64;

Array<uint64_t> HashesOf(std::span<const Column> columns) {
  Array<uint64_t> hashes(columns[0].size());
  HashRows(columns, hashes.data());
  return hashes;
}

bool IsAmong(size_t column, const std::vector<size_t>& columns) {
  return std::ranges::count(columns, column) != 0;
}

bool LeadsSortKey(const TableSchema& schema, size_t column) {
  return !schema.sort_key().empty() && schema.sort_key()[0] == column;
}

bool HasBloomIndex(const TableSchema& schema, size_t column) {
  return std::ranges::any_of(schema.indexes, [&](const IndexDefinition& index) {
    return index.kind == IndexDefinition::Kind::kBloom &&
           index.column_id == schema.columns[column].id;
  });
}

// Whether a list of so many keys lets the scan skip partitions, tablets or indexed pages.
bool ListPrunes(const TableSchema& schema, size_t column, size_t keys, const ScanSpec& spec) {
  return IsAmong(column, schema.partitioning.columns) ||
         (!spec.bucket && IsAmong(column, schema.bucket_columns) && keys <= 2 * schema.buckets) ||
         (spec.use_bloom_filters && keys <= kLongestListForIndex && HasBloomIndex(schema, column));
}

// Whether most pages would lie between the keys.
bool SkipsSortedPages(const TableSnapshot& table, size_t column, size_t keys) {
  return LeadsSortKey(table.schema(), column) && keys * kPageRows / 2 <= table.live_rows();
}

// Only 64-bit integers are compared so quickly that a range pays without skipping pages.
bool RangePays(const TableSchema& schema, size_t column) {
  return schema.columns[column].type.physical() == Physical::kInt64 ||
         LeadsSortKey(schema, column) || IsAmong(column, schema.partitioning.columns);
}

// Of the values that are not NULL; both are NULL when there is none. REQUIRES: flat.
std::pair<Value, Value> BoundsOf(const Column& column) {
  size_t least = 0;
  while (least < column.size() && column.IsNull(least)) ++least;
  if (least == column.size()) return {};
  size_t greatest = least;
  VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
    const T* const values = column.values<T>();
    for (size_t row = least + 1; row < column.size(); ++row) {
      if (column.IsNull(row)) continue;
      if (ValueLess(values[row], values[least])) least = row;
      if (ValueLess(values[greatest], values[row])) greatest = row;
    }
  });
  return {column.ValueAt(least), column.ValueAt(greatest)};
}

}  // namespace

// All four of a key's bits share a word, so a test is one load.
class JoinFilters::BloomFilter {
 public:
  explicit BloomFilter(std::span<const Column> keys)
      : words_(std::bit_ceil(keys[0].size() / kKeysPerWord + 1), 0) {
    for (const uint64_t hash : HashesOf(keys)) words_[WordOf(hash)] |= BitsOf(hash);
  }

  class Predicate final : public RowPredicate {
   public:
    explicit Predicate(std::shared_ptr<const BloomFilter> filter) : filter_(std::move(filter)) {}

    size_t Select(const Batch& input, uint32_t* kept) override {
      const Array<uint64_t> hashes = HashesOf(input.columns);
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

  static RowFilter Over(std::vector<size_t> columns, std::shared_ptr<const BloomFilter> filter) {
    return {std::move(columns),
            [bloom = std::move(filter)] { return std::make_unique<Predicate>(bloom); },
            /*optional=*/true};
  }

 private:
  static constexpr size_t kKeysPerWord = 5;

  size_t WordOf(uint64_t hash) const { return (hash >> 32) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    const auto bit = [hash](int shift) { return uint64_t{1} << ((hash >> shift) & 63); };
    return bit(0) | bit(6) | bit(12) | bit(18);
  }

  Array<uint64_t> words_;
};

JoinFilters::JoinFilters(const Request& join, std::vector<Batch> keys, BuildSplit split,
                         std::shared_ptr<const KeyBitmap> first_bitmap)
    : execution_(join.execution),
      node_(join.node),
      parts_(std::move(keys)),
      split_(split),
      first_bitmap_(std::move(first_bitmap)),
      keys_(node_.As<HashJoinOp>()->keys.size()) {
  for (const Batch& part : parts_) rows_ += part.rows;
  if (rows_ == 0) parts_.resize(1);
  std::erase_if(parts_, [&](const Batch& part) { return part.rows == 0 && rows_ != 0; });
}

Column JoinFilters::Values(size_t key) {
  const std::lock_guard lock(mutex_);
  return *Merged(key).values;
}

JoinFilters::Key& JoinFilters::Merged(size_t key) {
  Key& own = keys_[key];
  if (own.values) return own;
  std::vector<Column> parts;
  for (const Batch& part : parts_) parts.push_back(part.columns[key]);
  if (parts.size() > 1) Count("RuntimeFiltersMerged");
  own.values = parts.size() == 1 ? parts[0] : Concatenate(parts);
  const uint8_t* const nulls = own.values->nulls();
  own.matches_null = node_.As<HashJoinOp>()->keys[key].null_safe && nulls != nullptr &&
                     std::find(nulls, nulls + rows_, 1) != nulls + rows_;
  return own;
}

const InFilter& JoinFilters::ListOf(Key& key) {
  if (key.list) return *key.list;
  std::vector<Value> values;
  for (size_t row = 0; row < rows_; ++row) {
    if (!key.values->IsNull(row)) values.push_back(key.values->ValueAt(row));
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  Count("RuntimeFilterInLists");
  return key.list.emplace(InFilter{0, std::move(values), key.matches_null, /*from_join=*/true});
}

void JoinFilters::MakeBitmap(Key& key, uint64_t ordered_rows) {
  if (key.bitmap) return;
  const bool is_made = &key == keys_.data() && first_bitmap_ != nullptr;
  const auto& bitmap = key.bitmap.emplace(
      is_made ? first_bitmap_ : MakeKeyBitmap(*key.values, split_, ordered_rows));
  if (bitmap == nullptr) return;
  const auto has_gap_in = [](uint64_t word) { return word != ~uint64_t{0}; };
  const std::span whole_words(bitmap->words.data(), bitmap->span / 64);
  key.bitmap_has_gaps = std::ranges::any_of(whole_words, has_gap_in) ||
                        (bitmap->span % 64 != 0 && has_gap_in(bitmap->words[bitmap->span / 64] |
                                                              ~uint64_t{0} << bitmap->span % 64));
  if (key.bitmap_has_gaps) Count("RuntimeFilterBitmaps");
}

const RangeFilter& JoinFilters::RangeOf(Key& key) {
  if (key.range) return *key.range;
  RangeFilter range{0, {}, {}};
  range.from_join = true;
  if (const std::shared_ptr<const KeyBitmap>& bitmap = *key.bitmap) {
    range.low = Value::Integer(bitmap->first);
    range.high = Value::Integer(Int128{bitmap->first} + bitmap->span - 1);
  } else {
    std::tie(range.low, range.high) = BoundsOf(key.values->Flatten());
  }
  Count("RuntimeFilterRanges");
  return key.range.emplace(std::move(range));
}

bool JoinFilters::IsWorthMaking(const ScanOp& scan, size_t most_keys_per_row) {
  if (rows_ * split_.parts <= most_keys_per_row * scan.table->live_rows()) return true;
  Count("RuntimeFiltersTooLarge");
  return false;
}

void JoinFilters::AddToScan(const ScanOp& scan, const ScanOp::RuntimeFilter& filter,
                            ScanSpec& spec) {
  const std::lock_guard lock(mutex_);
  if (filter.other_columns.empty()) return AddForKey(scan, filter, spec);
  AddForAllKeys(scan, filter, spec);
}

void JoinFilters::AddForKey(const ScanOp& scan, const ScanOp::RuntimeFilter& filter,
                            ScanSpec& spec) {
  const TableSchema& schema = scan.table->schema();
  const size_t column = PositionOf(scan, filter.column);
  const auto add_list = [&](Key& key) { spec.in_lists.emplace_back(ListOf(key)).column = column; };
  if (rows_ <= kShortList) return add_list(Merged(filter.key));
  const bool is_made = keys_[filter.key].bitmap || (filter.key == 0 && first_bitmap_ != nullptr);
  if (!is_made && !IsWorthMaking(scan, 4)) return;

  Key& key = Merged(filter.key);
  if (key.matches_null) key.bitmap.emplace(nullptr);
  // A list of so few keys skips most pages of a sorted column.
  const bool tests_in_order = LeadsSortKey(schema, column) && rows_ > kLongestList;
  MakeBitmap(key, tests_in_order ? scan.table->live_rows() / split_.parts : 0);
  const bool is_dense = *key.bitmap != nullptr;
  if (key.bitmap_has_gaps) spec.bitmaps.push_back({column, *key.bitmap});
  if (rows_ <= kLongestList &&
      (ListPrunes(schema, column, rows_, spec) ||
       (!is_dense && SkipsSortedPages(*scan.table, column, rows_ * split_.parts)))) {
    return add_list(key);
  }
  if (!key.matches_null && RangePays(schema, column)) {
    spec.ranges.emplace_back(RangeOf(key)).column = column;
  }
  const bool has_wider = std::ranges::any_of(scan.runtime_filters, [&](const auto& other) {
    return other.filter_id == filter.filter_id && !other.other_columns.empty();
  });
  if (is_dense || has_wider) return;
  if (key.bloom == nullptr) {
    key.bloom = std::make_shared<BloomFilter>(std::span(&*key.values, 1));
    Count("RuntimeFilterBlooms");
  }
  spec.row_filters.push_back(BloomFilter::Over({column}, key.bloom));
}

void JoinFilters::AddForAllKeys(const ScanOp& scan, const ScanOp::RuntimeFilter& filter,
                                ScanSpec& spec) {
  if (rows_ == 1) return;  // Each key's own list is exact.
  if (all_keys_ == nullptr) {
    if (!IsWorthMaking(scan, 1)) return;
    std::vector<Column> values;
    for (size_t key = 0; key < keys_.size(); ++key) values.push_back(*Merged(key).values);
    all_keys_ = std::make_shared<BloomFilter>(values);
    Count("RuntimeFilterMultiColumnBlooms");
  }
  std::vector<size_t> columns;
  for (const ColumnId id : filter.other_columns) columns.push_back(PositionOf(scan, id));
  columns.insert(columns.begin() + static_cast<ptrdiff_t>(filter.key),
                 PositionOf(scan, filter.column));
  spec.row_filters.push_back(BloomFilter::Over(std::move(columns), all_keys_));
}

}  // namespace stele
