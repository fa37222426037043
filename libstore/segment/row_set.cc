#include "libstore/segment/row_set.h"

#include <algorithm>

namespace stele {

RowSet RowSet::All(size_t rows) {
  RowSet set;
  for (size_t page = 0; page < PagesFor(rows); ++page) {
    set.AddPart(page, std::min(kPageRows, rows - page * kPageRows), true);
  }
  return set;
}

RowSet RowSet::Of(RowSpan rows) {
  RowSet set;
  set.positions_.reserve(rows.size());
  while (!rows.empty()) {
    const size_t page = rows[0] / kPageRows;
    const size_t count = std::ranges::lower_bound(rows, (page + 1) * kPageRows) - rows.begin();
    uint32_t* const positions = set.AddPart(page, count, count == kPageRows);
    for (size_t i = 0; i < count; ++i) positions[i] = rows[i] % kPageRows;
    rows = rows.subspan(count);
  }
  return set;
}

void RowSet::Clear() {
  parts_.clear();
  positions_.clear();
  masks_.clear();
}

uint32_t* RowSet::AddPart(size_t page, size_t count, bool whole_page) {
  parts_.push_back({page, size(), count, whole_page});
  positions_.resize(size() + count);
  return positions_.end() - count;
}

void RowSet::Add(size_t page, const LiveRows& live) {
  live.List(AddPart(page, live.count(), live.whole_page()));
  if (live.whole_page()) return;
  parts_.back().mask = masks_.size();
  masks_.push_back(live.mask());
}

void RowSet::Add(const RowSet& other) {
  other.ForEachPart([&](size_t page, const PageRows& rows, size_t /*first*/) {
    uint32_t* const positions = AddPart(page, rows.count, rows.whole_page());
    if (!rows.whole_page()) std::copy_n(rows.positions, rows.count, positions);
  });
}

void RowSet::Keep(RowSpan kept) {
  uint32_t* const positions = positions_.data();
  size_t done = 0;
  for (Part& part : parts_) {
    const auto first = static_cast<uint32_t>(part.first);
    const size_t end = std::ranges::lower_bound(kept, first + part.count) - kept.begin();
    if (part.whole_page) {
      for (size_t i = done; i < end; ++i) positions[i] = kept[i] - first;
    } else {
      for (size_t i = done; i < end; ++i) positions[i] = positions[kept[i]];
    }
    if (end - done != part.count) part = {.page = part.page, .count = end - done};
    part.first = std::exchange(done, end);
  }
  std::erase_if(parts_, [](const Part& part) { return part.count == 0; });
  positions_.resize(kept.size());
}

}  // namespace stele
