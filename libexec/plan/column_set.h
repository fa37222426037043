#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <vector>

#include "libexec/expr/expr.h"

namespace stele {

// A set of column ids, iterated in ascending order.
class ColumnSet {
 public:
  ColumnSet() = default;
  ColumnSet(std::initializer_list<ColumnId> ids) : ColumnSet(std::vector<ColumnId>(ids)) {}
  explicit ColumnSet(std::vector<ColumnId> ids);

  bool empty() const { return ids_.empty(); }
  size_t size() const { return ids_.size(); }
  auto begin() const { return ids_.begin(); }
  auto end() const { return ids_.end(); }
  const std::vector<ColumnId>& ids() const { return ids_; }

  bool Contains(ColumnId id) const { return std::binary_search(ids_.begin(), ids_.end(), id); }
  bool ContainsAll(const ColumnSet& other) const;
  bool Intersects(const ColumnSet& other) const;

  void Add(ColumnId id);
  void Add(const ColumnSet& other);

  // Intersection and difference.
  friend ColumnSet operator&(const ColumnSet& a, const ColumnSet& b);
  friend ColumnSet operator-(const ColumnSet& a, const ColumnSet& b);
  bool operator==(const ColumnSet&) const = default;

 private:
  std::vector<ColumnId> ids_;
};

}  // namespace stele
