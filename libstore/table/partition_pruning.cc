#include "libstore/table/partition_pruning.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/partitions.h"

namespace stele {
namespace {

// Of the values of several columns. One column's list is used whatever its length.
constexpr size_t kMostCombinations = 4096;
// Past this many spans, reading the index from the first to the last beats seeking to each.
constexpr size_t kMostSeeks = 256;

// Keys from `lower` and below `upper`.
struct KeySpan {
  std::string lower;
  std::string upper;
};

std::string KeyOf(const Value& value) { return MakePartitionKey({&value, 1}); }

// The next integer's key where there is one, since a partition may end exactly there.
std::string KeyAbove(const Value& value) {
  if (value.is_integer() && value.integer() < static_cast<Int128>(~UInt128{0} >> 1)) {
    return KeyOf(Value::Integer(value.integer() + 1));
  }
  return KeyOf(value) + kMaxValueMark;
}

// What a scan lets one column hold, as keys of that column alone.
class Allowed {
 public:
  Allowed(const ScanSpec& spec, size_t column) {
    for (const RangeFilter& range : spec.ranges) {
      if (range.column == column) Narrow(range);
    }
    for (const BitmapFilter& bitmap : spec.bitmaps) {
      if (bitmap.column != column) continue;
      const Int128 first = bitmap.keys->first;
      Narrow({column, Value::Integer(first), Value::Integer(first + bitmap.keys->span - 1)});
      bitmaps_.push_back(bitmap.keys.get());
    }
    for (const InFilter& list : spec.in_lists) {
      if (list.column == column) Narrow(list);
    }
    if (keys_) std::erase_if(*keys_, [&](const std::string& key) { return !InSpan(key); });
  }

  const KeySpan& span() const { return span_; }
  // Nothing unless the values are listed. Ascending.
  const std::optional<std::vector<std::string>>& keys() const { return keys_; }
  bool is_anything() const { return span_.lower.empty() && !keys_; }

  bool Contains(const Value& value) const {
    const std::string key = KeyOf(value);
    const auto has_value = [&](const KeyBitmap* bitmap) { return bitmap->Contains(value.int64()); };
    return InSpan(key) && (!keys_ || std::ranges::binary_search(*keys_, key)) &&
           std::ranges::all_of(bitmaps_, has_value);
  }

 private:
  bool InSpan(const std::string& key) const { return key >= span_.lower && key < span_.upper; }

  void Narrow(const RangeFilter& range) {
    std::string lower{kNotNullMark};
    if (!range.low.is_null()) lower = range.low_inclusive ? KeyOf(range.low) : KeyAbove(range.low);
    span_.lower = std::max(span_.lower, lower);
    if (range.high.is_null()) return;
    span_.upper =
        std::min(span_.upper, range.high_inclusive ? KeyAbove(range.high) : KeyOf(range.high));
    if (range.low == range.high) Narrow(InFilter{range.column, {range.low}});
  }

  void Narrow(const InFilter& list) {
    std::vector<std::string> keys;
    for (const Value& value : list.values) keys.push_back(KeyOf(value));
    if (list.or_null) keys.push_back(KeyOf(Value()));
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    if (keys_) {
      std::erase_if(keys,
                    [&](const auto& key) { return !std::ranges::binary_search(*keys_, key); });
    }
    keys_ = std::move(keys);
  }

  KeySpan span_{"", {kMaxValueMark}};
  std::optional<std::vector<std::string>> keys_;
  std::vector<const KeyBitmap*> bitmaps_;
};

// What a scan lets a row's partition key be.
class AllowedKeys {
 public:
  AllowedKeys(const Partitioning& partitioning, const ScanSpec& spec) {
    for (const size_t column : partitioning.columns) columns_.emplace_back(spec, column);
    std::vector<std::string> prefixes{""};
    KeySpan rest{"", {kMaxValueMark}};
    for (const Allowed& column : columns_) {
      const auto& keys = column.keys();
      if (!keys || (prefixes.size() > 1 && prefixes.size() * keys->size() > kMostCombinations)) {
        rest = column.span();
        break;
      }
      std::vector<std::string> longer;
      for (const std::string& prefix : prefixes) {
        for (const std::string& key : *keys) longer.push_back(prefix + key);
      }
      prefixes = std::move(longer);
    }
    if (rest.lower >= rest.upper) return;
    for (const std::string& prefix : prefixes) {
      spans_.push_back({prefix + rest.lower, prefix + rest.upper});
    }
  }

  bool is_anything() const { return std::ranges::all_of(columns_, &Allowed::is_anything); }
  // Ascending and apart. They may hold keys that are not allowed.
  const std::vector<KeySpan>& spans() const { return spans_; }

  bool Contains(const std::string& key) const {
    const std::vector<Value> values = DecodePartitionKey(key).values;
    return std::ranges::equal(columns_, values, &Allowed::Contains);
  }

  bool Meets(const PartitionBounds& bounds) const {
    if (!bounds.values.empty()) {
      return std::ranges::any_of(bounds.values, [&](const auto& key) { return Contains(key); });
    }
    const auto next = std::ranges::upper_bound(spans_, bounds.lower, {}, &KeySpan::upper);
    return next != spans_.end() && next->lower < bounds.upper;
  }

 private:
  std::vector<Allowed> columns_;
  std::vector<KeySpan> spans_;
};

// Includes every partition that meets `allowed`.
std::set<uint64_t> FindIds(const PartitionIndex& index, bool is_list, const AllowedKeys& allowed) {
  std::vector<KeySpan> spans = allowed.spans();
  if (spans.size() > kMostSeeks) spans = {{spans.front().lower, spans.back().upper}};
  std::set<uint64_t> ids;
  for (const auto& [lower, upper] : spans) {
    if (is_list) {
      for (const PartitionIndex::Entry& entry : index.Entries(lower, upper)) {
        if (allowed.Contains(entry.key)) ids.insert(entry.partition_id());
      }
      continue;
    }
    std::string previous_upper;
    for (const PartitionIndex::Entry& entry : index.RangesNear(lower, upper)) {
      if (allowed.Meets({previous_upper, entry.key})) ids.insert(entry.partition_id());
      previous_upper = entry.key;
    }
  }
  return ids;
}

}  // namespace

std::vector<PartitionRecord> CandidatePartitions(const StoredTable& table, const ScanSpec& spec) {
  const Partitioning& partitioning = table.schema().partitioning;
  const AllowedKeys allowed(partitioning, spec);
  if (allowed.is_anything()) return table.partitions();
  std::vector<PartitionRecord> candidates;
  if (table.is_restricted()) {
    candidates = table.partitions();
  } else {
    const PartitionIndex index(table.state(), table.id(), partitioning.kind);
    const bool is_list = partitioning.kind == Partitioning::Kind::kList;
    for (const uint64_t id : FindIds(index, is_list, allowed)) candidates.push_back(index.Read(id));
    SortPartitions(candidates);
  }
  std::erase_if(candidates, [&](const PartitionRecord& p) { return !allowed.Meets(p.bounds); });
  return candidates;
}

}  // namespace stele
