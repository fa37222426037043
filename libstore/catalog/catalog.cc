#include "libstore/catalog/catalog.h"

#include <unistd.h>

#include <algorithm>

#include "libstore/base/descriptor.h"

namespace stele {
namespace {

class EmptyState final : public CatalogState {
 public:
  uint64_t version() const override { return 0; }
  std::optional<std::string> Get(const std::string&) const override { return std::nullopt; }
  Entries Scan(const KeyRange&, size_t) const override { return {}; }
};

}  // namespace

KeyRange KeyRange::WithPrefix(std::string prefix) {
  std::string end = prefix.substr(0, prefix.find_last_not_of('\xFF') + 1);
  end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return {std::move(prefix), std::move(end)};
}

std::shared_ptr<const CatalogState> CatalogState::Empty() { return std::make_shared<EmptyState>(); }

std::optional<std::string> CatalogEdit::Get(const std::string& key) const {
  const auto change = changes_.find(key);
  return change != changes_.end() ? change->second : base_.Get(key);
}

CatalogState::Entries CatalogEdit::Scan(const KeyRange& range, size_t limit) const {
  const auto first = changes_.lower_bound(range.begin);
  auto last = first;
  size_t deletions = 0;
  for (size_t puts = 0; last != changes_.end() && last->first < range.end && puts < limit; ++last) {
    ++(last->second ? puts : deletions);
  }
  if (first == last) return base_.Scan(range, limit);
  const size_t spare = std::min(kAll - limit, deletions);
  Changes merged(first, last);
  for (auto& [key, value] : base_.Scan(range, limit + spare)) merged.emplace(key, std::move(value));
  Entries entries;
  for (auto& [key, value] : merged) {
    if (value && entries.size() < limit) entries.emplace_back(key, std::move(*value));
  }
  return entries;
}

uint64_t RandomId() {
  uint64_t id = 0;
  if (getentropy(&id, sizeof id) != 0) FailWithErrno("read", "the system's random numbers");
  return id;
}

}  // namespace stele
