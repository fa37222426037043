#include "libstore/table/object_cache.h"

#include <algorithm>

#include "libstore/base/memory.h"

namespace stele {
namespace {

size_t CapacityBytes() { return std::min(size_t{256} << 20, MemoryLimit() / 8); }

}  // namespace

bool ObjectCache::empty() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty();
}

void ObjectCache::Erase(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) Remove(found->second);
}

void ObjectCache::EraseIf(const std::function<bool(const std::string& key)>& unwanted) {
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (unwanted(entry->key)) Remove(entry);
  }
}

std::shared_ptr<const void> ObjectCache::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.end(), entries_, found->second);
  return found->second->object;
}

std::shared_ptr<const void> ObjectCache::Insert(const std::string& key,
                                                std::shared_ptr<const void> object,
                                                size_t weight_bytes) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second->object;
  const auto entry = entries_.insert(entries_.end(), {key, object, weight_bytes});
  by_key_.emplace(entry->key, entry);
  weight_bytes_ += weight_bytes;
  while (weight_bytes_ > CapacityBytes()) Remove(entries_.begin());
  return object;
}

void ObjectCache::Remove(Entries::iterator entry) {
  weight_bytes_ -= entry->weight_bytes;
  by_key_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace stele
