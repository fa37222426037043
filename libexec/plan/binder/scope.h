#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "libexec/expr/expr.h"
#include "libexec/plan/plan_tree.h"

namespace stele {

struct ScopeColumn {
  std::string database;  // Empty unless `table` is a stored table's or view's own name.
  std::string table;
  std::string name;
  ColumnId id = 0;
  bool needs_qualifier = false;  // USING has merged it into another column.
  bool hidden = false;           // Found only by its name.

  // Whether `qualifiers`.* includes it. They are none, a table, or a database and a table.
  bool IsUnder(const std::vector<std::string>& qualifiers) const;
};

// The columns that a FROM clause offers by name, in the order of SELECT *.
class Scope {
 public:
  const std::vector<ScopeColumn>& columns() const { return columns_; }

  void Add(ScopeColumn column);
  void Append(const Scope& other);
  Scope WithIds(const ColumnMap& renames) const;

  // More than one means that the name is ambiguous. Valid until the next change.
  std::vector<const ScopeColumn*> Find(const std::vector<std::string>& qualifiers,
                                       std::string_view name) const;

 private:
  std::vector<ScopeColumn> columns_;
  std::unordered_map<std::string, std::vector<size_t>> positions_;  // By lower-case name.
};

}  // namespace stele
