#pragma once

#include <memory>
#include <vector>

#include "libstore/catalog/catalog.h"

namespace stele {

// A version of an ordered map, in memory. It is a stack of sorted layers, each less than half of
// the one below, which the next version shares but for the top ones.
class MemoryState final : public CatalogState {
 public:
  // By ascending key; a key with no value is deleted.
  using Layer = std::vector<std::pair<std::string, std::optional<std::string>>>;

  uint64_t version() const override { return version_; }
  std::optional<std::string> Get(const std::string& key) const override;
  Entries Scan(const KeyRange& range, size_t limit) const override;

  std::shared_ptr<const MemoryState> With(Layer changes, uint64_t version) const;

 private:
  uint64_t version_ = 0;
  std::vector<std::shared_ptr<const Layer>> layers_;  // Newest first.
};

}  // namespace stele
