#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "libstore/base/file_system.h"
#include "libstore/table/snapshot.h"
#include "libstore/table/transaction.h"

namespace stele {

struct StoreOptions {
  std::chrono::milliseconds lock_timeout{60'000};
  std::shared_ptr<FileSystem> files = LocalFileSystem();
  // Rows that a table's writer holds before it writes a segment; 0 follows the memory limit.
  size_t write_buffer_bytes = 0;
  // Dates commits and expires labels.
  std::function<std::chrono::system_clock::time_point()> clock = std::chrono::system_clock::now;
};

// A database directory, which any number of threads and processes use at once.
class Store {
 public:
  // Touches nothing: the first commit creates the directory.
  static std::shared_ptr<Store> Open(std::string directory, StoreOptions options = {});

  virtual ~Store() = default;

  virtual const std::string& directory() const = 0;
  virtual bool Exists() const = 0;

  // The latest version, pinned while the snapshot or any of its tables lives.
  // Throws Error(kNotFound) when the directory holds no database.
  virtual std::shared_ptr<const Snapshot> Read() = 0;

  // A write on top of the latest version, or of an empty database when there is none yet.
  virtual std::unique_ptr<Transaction> Begin() = 0;

  // Removes dead writers' files, and retired files that no reader pins. Every write does the same.
  virtual void Collect() = 0;

  // Of retired files that a running reader keeps, dropped tables' included.
  virtual uint64_t RetainedBytes() = 0;
};

}  // namespace stele
