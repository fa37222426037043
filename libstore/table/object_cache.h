#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace stele {

// Immutable objects that outlive a snapshot, within a share of the memory limit; the least recently
// used go first. Threads share it freely.
class ObjectCache {
 public:
  // The object under `key`, else what `make` returns, which counts as `weight_bytes`. Two threads
  // may both make it. REQUIRES: a key always names the same contents and type.
  template <typename T, typename Make>
  std::shared_ptr<const T> Get(const std::string& key, size_t weight_bytes, Make make) {
    return GetVersion<T>(key, {}, weight_bytes, std::move(make));
  }

  // The same for one version of what `key` stands for. Only the few versions that were last used
  // are kept, so a process that sees very many commits does not fill the cache with dead ones.
  template <typename T, typename Make>
  std::shared_ptr<const T> GetVersion(const std::string& key, const std::string& version,
                                      size_t weight_bytes, Make make) {
    std::shared_ptr<const void> object = Find(key, version);
    if (object == nullptr) object = Insert(key, version, make(), weight_bytes);
    return std::static_pointer_cast<const T>(std::move(object));
  }

  bool empty() const;
  // Both take all of a key's versions.
  void Erase(const std::string& key);
  void EraseIf(const std::function<bool(const std::string& key)>& unwanted);

 private:
  struct Entry {
    std::string key;
    std::string version;
    std::shared_ptr<const void> object;
    size_t weight_bytes;
    uint64_t last_use;
  };
  using Entries = std::list<Entry>;

  std::shared_ptr<const void> Find(const std::string& key, const std::string& version);
  std::shared_ptr<const void> Insert(const std::string& key, const std::string& version,
                                     std::shared_ptr<const void> object, size_t weight_bytes);
  std::shared_ptr<const void> Use(const std::string& key, const std::string& version);
  void Remove(Entries::iterator entry);

  mutable std::mutex mutex_;
  Entries entries_;  // Least recently used first.
  std::unordered_multimap<std::string_view, Entries::iterator> by_key_;
  size_t weight_bytes_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace stele
