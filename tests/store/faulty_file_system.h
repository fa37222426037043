#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>

#include "libstore/base/file_system.h"

namespace stele {

// The local file system, except that a chosen call fails and unsynced changes can be lost.
class FaultyFileSystem final : public FileSystem {
 public:
  // Calls count from 1. A lasting fault fails every later call too.
  FaultyFileSystem(int failing_call, bool lasting)
      : failing_call_(failing_call), lasting_(lasting) {}

  bool has_failed() const { return calls_ >= failing_call_; }
  // Empties the files that were not synced, and undoes some of the creations and removals whose
  // folders were not. REQUIRES: nothing is using it.
  void LosePower(unsigned seed);

  std::unique_ptr<WritableFile> Create(const std::string& path) override;
  std::shared_ptr<const MappedFile> Map(const std::string& path) override;
  void Remove(const std::string& path) override;
  void MakeDirectory(const std::string& path) override;
  void SyncDirectory(const std::string& path) override;
  std::vector<std::string> List(const std::string& path) override;

 private:
  class File;

  // Counts a call, which either throws or goes on under the lock.
  std::unique_lock<std::mutex> Call(const std::string& path);

  const std::shared_ptr<FileSystem> local_ = LocalFileSystem();
  const int failing_call_;
  const bool lasting_;
  std::mutex mutex_;
  int calls_ = 0;
  std::set<std::string> unsynced_contents_;
  std::set<std::string> unsynced_creations_;
  std::map<std::string, std::string> unsynced_removals_;  // With the contents.
};

}  // namespace stele
