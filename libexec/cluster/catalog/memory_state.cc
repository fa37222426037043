#include "libexec/cluster/catalog/memory_state.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace stele {
namespace {

using StateItem = MemoryState::Layer::value_type;

std::span<const StateItem> ItemsFrom(const MemoryState::Layer& layer, const std::string& key) {
  return {std::ranges::lower_bound(layer, key, {}, &StateItem::first), layer.end()};
}

}  // namespace

std::optional<std::string> MemoryState::Get(const std::string& key) const {
  for (const auto& layer : layers_) {
    const auto rest = ItemsFrom(*layer, key);
    if (!rest.empty() && rest[0].first == key) return rest[0].second;
  }
  return std::nullopt;
}

CatalogState::Entries MemoryState::Scan(const KeyRange& range, size_t limit) const {
  std::vector<std::span<const StateItem>> rests;
  for (const auto& layer : layers_) rests.push_back(ItemsFrom(*layer, range.begin));
  Entries entries;
  while (entries.size() < limit) {
    const StateItem* least = nullptr;
    for (const auto& rest : rests) {
      if (!rest.empty() && rest[0].first < (least ? least->first : range.end)) least = rest.data();
    }
    if (least == nullptr) break;
    if (least->second) entries.emplace_back(least->first, *least->second);
    for (auto& rest : rests) {
      if (!rest.empty() && rest[0].first == least->first) rest = rest.subspan(1);
    }
  }
  return entries;
}

std::shared_ptr<const MemoryState> MemoryState::With(Layer changes, uint64_t version) const {
  auto below = layers_.begin();
  for (; below != layers_.end() && (*below)->size() <= 2 * changes.size(); ++below) {
    Layer merged;
    merged.reserve(changes.size() + (*below)->size());
    // Of two equal keys, a union takes the first range's.
    std::set_union(std::make_move_iterator(changes.begin()), std::make_move_iterator(changes.end()),
                   (*below)->begin(), (*below)->end(), std::back_inserter(merged),
                   [](const StateItem& a, const StateItem& b) { return a.first < b.first; });
    changes = std::move(merged);
  }
  if (below == layers_.end()) std::erase_if(changes, [](const auto& item) { return !item.second; });
  auto next = std::make_shared<MemoryState>();
  next->version_ = version;
  next->layers_.push_back(std::make_shared<Layer>(std::move(changes)));
  next->layers_.insert(next->layers_.end(), below, layers_.end());
  return next;
}

}  // namespace stele
