#pragma once

#include <cstddef>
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
    std::shared_ptr<const void> object = Find(key);
    if (object == nullptr) object = Insert(key, make(), weight_bytes);
    return std::static_pointer_cast<const T>(std::move(object));
  }

  bool empty() const;
  void Erase(const std::string& key);
  void EraseIf(const std::function<bool(const std::string& key)>& unwanted);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> object;
    size_t weight_bytes;
  };
  using Entries = std::list<Entry>;

  std::shared_ptr<const void> Find(const std::string& key);
  std::shared_ptr<const void> Insert(const std::string& key, std::shared_ptr<const void> object,
                                     size_t weight_bytes);
  void Remove(Entries::iterator entry);

  mutable std::mutex mutex_;
  Entries entries_;  // Least recently used first.
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
  size_t weight_bytes_ = 0;
};

}  // namespace stele
