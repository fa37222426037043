#pragma once

#include <memory>
#include <vector>

#include "libstore/segment/scan_spec.h"
#include "libstore/table/snapshot.h"

namespace stele {

// A finished build side's runtime filters, one for each key, made when a scan first asks: the keys'
// range with an exact bitmap where they are dense, and otherwise a Bloom filter.
class JoinFilters {
 public:
  // `first_bitmap` is the first key's, when the join has made it already.
  JoinFilters(std::vector<Column> keys, std::shared_ptr<const KeyBitmap> first_bitmap);

  // Makes a scan skip rows whose `column` is NULL or matches no build row's key `key`.
  void AddToScan(size_t key, const TableSnapshot& table, size_t column, ScanSpec& spec);

 private:
  class BloomFilter;
  struct Key {
    Column values;
    std::shared_ptr<const KeyBitmap> bitmap;
    std::shared_ptr<const BloomFilter> bloom;
  };

  std::vector<Key> keys_;
};

}  // namespace stele
