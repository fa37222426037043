#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "libstore/table/data_files.h"

namespace stele {

// Removes retired files. A file that version R retired may go once R is durable and no version
// below R is pinned; its record may go once the removal is durable. Threads share it freely.
class Collector {
 public:
  Collector(Catalog& catalog, DataFiles& files) : catalog_(catalog), files_(files) {}

  // Removes what may go, and returns the keys of the records that are then of no use.
  // The caller syncs the data folder before it deletes them.
  std::vector<std::string> RemoveUnpinned(const CatalogState& state);

  // Files that a commit of this process retired need not wait for the next write: they go when
  // RemoveWatched, which each snapshot calls as it ends, finds them unpinned.
  void Watch(std::vector<RetiredRecord> retired);
  void RemoveWatched() noexcept;

  // Of one table, or of all.
  uint64_t PinnedBytes(const CatalogState& state, std::optional<uint64_t> table_id);

 private:
  // False if a reader needs them.
  bool TryRemove(const RetiredRecord& retired);

  Catalog& catalog_;
  DataFiles& files_;
  std::mutex mutex_;
  std::vector<RetiredRecord> watched_;
};

}  // namespace stele
