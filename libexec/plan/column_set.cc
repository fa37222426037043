#include "libexec/plan/column_set.h"

#include <iterator>
#include <utility>

namespace stele {

ColumnSet::ColumnSet(std::vector<ColumnId> ids) : ids_(std::move(ids)) {
  if (!std::is_sorted(ids_.begin(), ids_.end())) std::sort(ids_.begin(), ids_.end());
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
}

bool ColumnSet::ContainsAll(const ColumnSet& other) const {
  return std::all_of(other.begin(), other.end(), [&](ColumnId id) { return Contains(id); });
}

bool ColumnSet::Intersects(const ColumnSet& other) const {
  if (other.size() > size()) return other.Intersects(*this);
  return std::any_of(other.begin(), other.end(), [&](ColumnId id) { return Contains(id); });
}

void ColumnSet::Add(ColumnId id) {
  const auto place = std::lower_bound(ids_.begin(), ids_.end(), id);
  if (place == ids_.end() || *place != id) ids_.insert(place, id);
}

void ColumnSet::Add(const ColumnSet& other) {
  if (ContainsAll(other)) return;
  std::vector<ColumnId> merged;
  merged.reserve(size() + other.size());
  std::set_union(begin(), end(), other.begin(), other.end(), std::back_inserter(merged));
  ids_ = std::move(merged);
}

ColumnSet operator&(const ColumnSet& a, const ColumnSet& b) {
  if (a.size() > b.size()) return b & a;
  ColumnSet result;
  for (ColumnId id : a) {
    if (b.Contains(id)) result.ids_.push_back(id);
  }
  return result;
}

ColumnSet operator-(const ColumnSet& a, const ColumnSet& b) {
  ColumnSet result;
  for (ColumnId id : a) {
    if (!b.Contains(id)) result.ids_.push_back(id);
  }
  return result;
}

}  // namespace stele
