#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "libexec/cluster/catalog/cluster_records.h"
#include "libstore/base/file_system.h"

namespace stele {

// The data files in this node's own directory. Threads share it freely.
class ReplicaFiles {
 public:
  using Fill = std::function<void(const wire::DataFile& file, WritableFile& out)>;

  // Removes the copies that an earlier process did not finish.
  ReplicaFiles(const DatabaseDirectory& directory, FileSystem& files);

  // Both throw Error(kNotFound) for a file that it lacks.
  std::shared_ptr<const MappedFile> Map(const std::string& name) const;
  // With its name, size and checksum alone.
  wire::DataFile Describe(const std::string& name) const;

  bool Has(const wire::DataFile& file) const;
  bool IsIntact(const wire::DataFile& file) const;
  // Stores copies durably, in place of any that it has. `fill` writes each in turn. A copy that
  // does not match its checksum throws Error(kCorruption).
  void Store(std::span<const wire::DataFile> files, const Fill& fill);

  std::vector<std::string> List();
  // Runs `remove` unless the file was stored again since the last List.
  void UnlessStoredAgain(const std::string& name, const std::function<void()>& remove);

  wire::DiskUse DiskUse() const;

 private:
  std::string PathOf(const std::string& name) const;

  const DatabaseDirectory directory_;
  const std::string incoming_;
  FileSystem& files_;
  std::mutex mutex_;
  std::set<std::string> stored_since_list_;
};

}  // namespace stele
