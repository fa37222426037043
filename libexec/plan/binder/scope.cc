#include "libexec/plan/binder/scope.h"

#include <utility>

#include "libstore/base/names.h"

namespace stele {

bool ScopeColumn::IsUnder(const std::vector<std::string>& qualifiers) const {
  if (qualifiers.empty()) return !needs_qualifier;
  return qualifiers.back() == table && (qualifiers.size() == 1 || qualifiers[0] == database);
}

void Scope::Add(ScopeColumn column) {
  positions_[ToLower(column.name)].push_back(columns_.size());
  columns_.push_back(std::move(column));
}

void Scope::Append(const Scope& other) {
  for (const ScopeColumn& column : other.columns_) Add(column);
}

Scope Scope::WithIds(const ColumnMap& renames) const {
  Scope renamed = *this;
  for (ScopeColumn& column : renamed.columns_) column.id = Renamed(column.id, renames);
  return renamed;
}

std::vector<const ScopeColumn*> Scope::Find(const std::vector<std::string>& qualifiers,
                                            std::string_view name) const {
  std::vector<const ScopeColumn*> found;
  const auto named = positions_.find(ToLower(name));
  if (named == positions_.end()) return found;
  for (const size_t position : named->second) {
    if (columns_[position].IsUnder(qualifiers)) found.push_back(&columns_[position]);
  }
  return found;
}

}  // namespace stele
