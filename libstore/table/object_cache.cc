#include "libstore/table/object_cache.h"

#include <algorithm>

#include "libstore/base/memory.h"

namespace stele {
namespace {

constexpr size_t kMostVersions = 6;

size_t CapacityBytes() { return std::min(size_t{256} << 20, MemoryLimit() / 8); }

}  // namespace

bool ObjectCache::empty() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty();
}

void ObjectCache::Erase(const std::string& key) {
  const std::lock_guard lock(mutex_);
  for (auto found = by_key_.find(key); found != by_key_.end(); found = by_key_.find(key))
    Remove(found->second);
}

void ObjectCache::EraseIf(const std::function<bool(const std::string& key)>& unwanted) {
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (unwanted(entry->key)) Remove(entry);
  }
}

std::shared_ptr<const void> ObjectCache::Find(const std::string& key, const std::string& version) {
  const std::lock_guard lock(mutex_);
  return Use(key, version);
}

std::shared_ptr<const void> ObjectCache::Use(const std::string& key, const std::string& version) {
  for (auto [found, end] = by_key_.equal_range(key); found != end; ++found) {
    const Entries::iterator entry = found->second;
    if (entry->version != version) continue;
    entry->last_use = ++uses_;
    entries_.splice(entries_.end(), entries_, entry);
    return entry->object;
  }
  return nullptr;
}

std::shared_ptr<const void> ObjectCache::Insert(const std::string& key, const std::string& version,
                                                std::shared_ptr<const void> object,
                                                size_t weight_bytes) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<const void> known = Use(key, version)) return known;
  if (by_key_.count(key) == kMostVersions) {
    const auto [first, end] = by_key_.equal_range(key);
    Remove(std::ranges::min_element(first, end, {}, [](const auto& other) {
             return other.second->last_use;
           })->second);
  }
  const auto entry = entries_.insert(entries_.end(), {key, version, object, weight_bytes, ++uses_});
  by_key_.emplace(entry->key, entry);
  weight_bytes_ += weight_bytes;
  while (weight_bytes_ > CapacityBytes()) Remove(entries_.begin());
  return object;
}

void ObjectCache::Remove(Entries::iterator entry) {
  weight_bytes_ -= entry->weight_bytes;
  auto indexed = by_key_.equal_range(entry->key).first;
  while (indexed->second != entry) ++indexed;
  by_key_.erase(indexed);
  entries_.erase(entry);
}

}  // namespace stele
