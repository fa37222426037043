#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "libexec/cluster/peers.h"
#include "libstore/base/file_system.h"

namespace stele {

// A node's directory as its Database sees it: a data file that is not there is read from a node
// that has it, as far as it is needed, and kept within an eighth of the memory limit.
class ClusterFiles final : public FileSystem {
 public:
  // `close` makes the Database let go of a file.
  ClusterFiles(const Peers& peers, DatabaseDirectory directory, std::shared_ptr<FileSystem> local,
               std::function<void(const std::string& name)> close)
      : peers_(peers),
        directory_(std::move(directory)),
        local_(std::move(local)),
        close_(std::move(close)) {}

  std::shared_ptr<const MappedFile> Map(const std::string& path) override;
  // With the data files on record that it has read from elsewhere, so that they stay open.
  std::vector<std::string> List(const std::string& path) override;

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return local_->Create(path);
  }
  void Remove(const std::string& path) override { local_->Remove(path); }
  void MakeDirectory(const std::string& path) override { local_->MakeDirectory(path); }
  void SyncDirectory(const std::string& path) override { local_->SyncDirectory(path); }

  // Forgets what was read of the file. Until it is trusted again, the copy here is passed over.
  void Reopen(const std::string& name, bool is_trusted);

 private:
  std::optional<wire::DataFile> FindFile(const std::string& name) const;
  void Fetch(const std::string& name, uint64_t offset, std::span<std::byte> part);
  void CountFetched(const std::string& name, size_t bytes);

  const Peers& peers_;
  const DatabaseDirectory directory_;
  const std::shared_ptr<FileSystem> local_;
  const std::function<void(const std::string& name)> close_;

  std::mutex mutex_;
  std::set<std::string> distrusted_;
  std::map<std::string, size_t> fetched_bytes_;
  std::deque<std::string> fetched_order_;
  size_t fetched_total_ = 0;
};

}  // namespace stele
