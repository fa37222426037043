#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libstore/catalog/records.h"
#include "libstore/table/background_syncs.h"
#include "libstore/table/sweeper.h"

namespace stele {

// The files that one transaction has created. Unless it is told that they were committed, or may
// have been, it removes them when it is destroyed. Threads share it freely.
class PendingFiles {
 public:
  explicit PendingFiles(Database& database) : database_(database) {}
  ~PendingFiles();

  // Creates the database's folders if need be, and makes room by removing others' leftovers.
  // Only the first call does anything.
  void Prepare();
  // Also takes a writer id. Called early, it hides that cost behind the caller's work.
  void ExpectFiles();

  // Creates a file of `rows` rows, has `fill` write it and return its size, and starts its sync.
  FileRecord Write(std::string_view suffix, uint64_t rows,
                   const std::function<uint64_t(WritableFile&)>& fill);
  void Discard(const FileRecord& file);
  // The file is never committed, and goes with this object whatever the outcome.
  void MarkScratch(const FileRecord& file);
  // Runs `task`, during which the files that it discards can still be read.
  void PostponeDiscards(const std::function<void()>& task);

  // A file whose Write has returned may be read only after this, or after WaitUntilDurable.
  void WaitUntilReadable() { syncs_.WaitForAll(); }
  // For all that was written and removed so far.
  // REQUIRES: no Write is under way.
  void WaitUntilDurable();
  // Deletes the records of the retired files that Prepare removed. REQUIRES: WaitUntilDurable.
  void ForgetCollected(CatalogEdit& edit) const;

  void MarkCommitted() { outcome_ = Outcome::kCommitted; }
  // The sweeper decides, once this object is gone.
  void MarkUnknown() { outcome_ = Outcome::kUnknown; }

 private:
  enum class Outcome : uint8_t { kAborted, kCommitted, kUnknown };

  Database& database_;
  Outcome outcome_ = Outcome::kAborted;
  std::mutex mutex_;
  bool is_prepared_ = false;
  bool is_folder_dirty_ = false;
  std::vector<std::string> collected_keys_;
  std::optional<WriterId> id_;
  uint64_t created_ = 0;
  std::set<std::string> names_;
  std::set<std::string> scratch_names_;
  std::optional<std::vector<FileRecord>> postponed_;
  BackgroundSyncs syncs_;
};

}  // namespace stele
