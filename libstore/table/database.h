#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libstore/table/collector.h"
#include "libstore/table/data_files.h"
#include "libstore/table/store.h"
#include "libstore/table/stored_snapshot.h"

namespace stele {

class PendingFiles;

struct WrittenTablet {
  TableName table;
  uint64_t table_id = 0;
  uint64_t tablet_id = 0;
};

// The Store, with the parts that its snapshots and transactions share.
class Database final : public Store, public std::enable_shared_from_this<Database> {
 public:
  // Without a catalog, it uses the directory's own.
  Database(std::string directory, StoreOptions options, std::shared_ptr<Catalog> catalog = nullptr);

  const std::string& directory() const override { return paths_.root(); }
  bool Exists() const override { return paths_.HasCatalog(); }
  std::shared_ptr<const Snapshot> Read() override;
  std::unique_ptr<Transaction> Begin() override;
  void Collect() override;
  uint64_t RetainedBytes() override;

  // The latest version, or an empty database when there is none yet.
  std::shared_ptr<const StoredSnapshot> Latest();

  // Commits an edit that refers to `files`, and settles what becomes of them and of those that it
  // retires. `change` returns false, with the edit untouched, to commit nothing.
  // REQUIRES: the files are durable.
  uint64_t CommitFiles(PendingFiles& files, const std::function<bool(CatalogEdit&)>& change);

  // The tablets that this process's transactions have changed, until compaction takes the list.
  void NoteWrittenTablets(const std::vector<WrittenTablet>& tablets);
  std::vector<WrittenTablet> TakeWrittenTablets();

  const DatabaseDirectory& paths() const { return paths_; }
  const StoreOptions& options() const { return options_; }
  FileSystem& file_system() const { return *options_.files; }
  Catalog& catalog() { return *catalog_; }
  DataFiles& data_files() { return data_files_; }
  Collector& collector() { return collector_; }
  int64_t NowMicros() const;

 private:
  std::shared_ptr<const StoredSnapshot> ReadCatalog();

  const DatabaseDirectory paths_;
  const StoreOptions options_;
  const std::shared_ptr<Catalog> catalog_;
  DataFiles data_files_;
  Collector collector_;

  std::mutex mutex_;
  std::shared_ptr<LoadedVersion> loaded_;      // The last one read.
  std::map<uint64_t, WrittenTablet> written_;  // By tablet id.
};

}  // namespace stele
