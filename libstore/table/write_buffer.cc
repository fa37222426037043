#include "libstore/table/write_buffer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "libstore/base/error.h"

namespace stele {

Arrivals Arrivals::Everything() {
  Arrivals all;
  all.spans_[0] = std::numeric_limits<uint64_t>::max();
  return all;
}

bool Arrivals::is_everything() const {
  return NextMissing(0) == std::numeric_limits<uint64_t>::max();
}

void Arrivals::Add(uint64_t position) {
  Ensure(NextMissing(position) == position, "each position is appended once");
  const uint64_t end = NextMissing(position + 1);
  spans_.erase(position + 1);
  const auto after = spans_.upper_bound(position);
  const bool extends = after != spans_.begin() && std::prev(after)->second == position;
  spans_[extends ? std::prev(after)->first : position] = end;
}

uint64_t Arrivals::NextMissing(uint64_t position) const {
  const auto after = spans_.upper_bound(position);
  return after == spans_.begin() ? position : std::max(position, std::prev(after)->second);
}

void WriteBuffer::Add(InputPlace place, PackedRows rows) {
  rows_ += rows.rows();
  bytes_ += rows.allocated_bytes();
  parts_.emplace_hint(parts_.end(), place, std::move(rows));
}

WriteBuffer::PartRange WriteBuffer::LongestStretch(const Arrivals& arrivals, size_t most_rows) {
  PartRange longest;
  for (auto begin = parts_.begin(); begin != parts_.end();) {
    // It ends before a batch that is still to come, and before rows that were taken already.
    InputPlace limit{arrivals.NextMissing(begin->first.position), 0};
    const auto taken = taken_starts_.upper_bound(begin->first);
    if (taken != taken_starts_.end()) limit = std::min(limit, *taken);
    PartRange range{begin, begin, 0};
    for (; range.end != parts_.end() && range.end->first < limit; ++range.end) {
      if (range.rows != 0 && range.rows + range.end->second.rows() > most_rows) break;
      range.rows += range.end->second.rows();
    }
    if (range.rows > longest.rows) longest = range;
    begin = range.rows != 0 ? range.end : std::next(begin);
  }
  return longest;
}

Stretch WriteBuffer::Take(const Arrivals& arrivals, size_t most_rows) {
  const PartRange range = LongestStretch(arrivals, most_rows);
  if (range.rows == 0) return {};
  const auto parts = std::make_shared<std::vector<PackedRows>>();
  Stretch stretch{range.begin->first, range.rows, 0, 0, arrivals.is_everything(), parts};
  for (auto part = range.begin; part != range.end; ++part) {
    stretch.columns = std::max(stretch.columns, part->second.columns());
    stretch.bytes += parts->emplace_back(std::move(part->second)).allocated_bytes();
  }
  parts_.erase(range.begin, range.end);
  taken_starts_.insert(stretch.start);
  rows_ -= stretch.rows;
  bytes_ -= stretch.bytes;
  return stretch;
}

}  // namespace stele
