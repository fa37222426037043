#include <algorithm>
#include <map>
#include <optional>

#include "libstore/segment/adapted_segment.h"
#include "libstore/segment/key_search.h"
#include "libstore/segment/segment_reader.h"
#include "libstore/segment/segment_scanner.h"

namespace stele {
namespace {

// Inclusive bounds on a column's values, none of them NULL; a NULL bound is no bound.
struct Limits {
  void Narrow(const Value& new_low, const Value& new_high) {
    if (low < new_low) low = new_low;
    if (high.is_null() || (!new_high.is_null() && new_high < high)) high = new_high;
  }

  Value low;
  Value high;
};

// By column id.
std::map<uint32_t, Limits> LimitsOf(const std::vector<SegmentColumn>& columns,
                                    const ScanSpec& spec) {
  std::map<uint32_t, Limits> limits;
  for (const RangeFilter& range : spec.ranges) {
    limits[columns[range.column].id].Narrow(range.low, range.high);
  }
  for (const InFilter& list : spec.in_lists) {
    if (list.or_null || list.values.empty()) continue;
    const auto [min, max] = std::minmax_element(list.values.begin(), list.values.end());
    limits[columns[list.column].id].Narrow(*min, *max);
  }
  for (const BitmapFilter& bitmap : spec.bitmaps) {
    const Int128 first = bitmap.keys->first;
    limits[columns[bitmap.column].id].Narrow(Value::Integer(first),
                                             Value::Integer(first + bitmap.keys->span - 1));
  }
  return limits;
}

bool Excludes(const ColumnStatistics& statistics, const Limits& limits) {
  return statistics.max.is_null() || statistics.max < limits.low ||
         (!limits.high.is_null() && limits.high < statistics.min);
}

// Compares the start of a fence with a prefix of the sort key.
int CompareFence(const SegmentReader& segment, size_t fence, const std::vector<Value>& prefix) {
  for (size_t i = 0; i < prefix.size(); ++i) {
    const int order = Compare(segment.Fences(i).ValueAt(fence), prefix[i]);
    if (order != 0) return order;
  }
  return 0;
}

// Uses the leading columns that are held to one value, and the one after them.
PageRange SearchShortKey(const SegmentReader& segment, const std::map<uint32_t, Limits>& limits) {
  std::vector<Value> low;
  std::vector<Value> high;
  for (const size_t position : segment.layout().sort_key) {
    const auto found = limits.find(segment.layout().columns[position].id);
    if (found == limits.end()) break;
    low.push_back(found->second.low);
    if (found->second.high.is_null()) break;
    high.push_back(found->second.high);
    if (low.back() != high.back()) break;
  }
  const size_t pages = PagesFor(segment.rows());
  const size_t begin = PartitionPoint(
      0, pages, [&](size_t page) { return CompareFence(segment, page + 1, low) < 0; });
  return {begin, PartitionPoint(begin, pages, [&](size_t page) {
            return CompareFence(segment, page, high) <= 0;
          })};
}

PageRange PagesWithin(const Segment& segment, const std::map<uint32_t, Limits>& limits,
                      ScanCounters& counters) {
  for (const auto& [column_id, column_limits] : limits) {
    if (Excludes(segment.Statistics(column_id), column_limits)) {
      counters.zone_map_filtered += segment.rows();
      return {};
    }
  }
  const PageRange pages = SearchShortKey(SegmentReader::Of(segment), limits);
  const auto first_row = [&](size_t page) {
    return std::min<size_t>(page * kPageRows, segment.rows());
  };
  counters.short_key_filtered += segment.rows() - (first_row(pages.end) - first_row(pages.begin));
  return pages;
}

}  // namespace

PageRange CandidatePages(const Segment& segment, const std::vector<SegmentColumn>& columns,
                         const ScanSpec& spec, ScanCounters& counters) {
  if (AdaptedSegment::IsCurrent(segment, columns)) {
    return PagesWithin(segment, LimitsOf(columns, spec), counters);
  }
  if (const auto stored = AdaptedSegment(segment, columns).StoredFilters(columns, spec)) {
    return PagesWithin(segment, LimitsOf(columns, *stored), counters);
  }
  counters.zone_map_filtered += segment.rows();
  return {};
}

}  // namespace stele
