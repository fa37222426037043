#include "libexec/cluster/replicas/cluster_files.h"

#include <cstring>
#include <filesystem>

#include "libexec/cluster/replicas/file_calls.h"
#include "libstore/base/fetched_file.h"
#include "libstore/base/memory.h"

namespace stele {
namespace {

[[noreturn]] void FailRemoved(const std::string& name) {
  Fail(ErrorCode::kIo, "{} was removed while a node that read it had no lease in etcd; try again",
       name);
}

}  // namespace

std::optional<wire::DataFile> ClusterFiles::FindFile(const std::string& name) const {
  return FindDataFile(*peers_.log.Known().cluster, name);
}

std::shared_ptr<const MappedFile> ClusterFiles::Map(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  std::unique_lock lock(mutex_);
  const bool is_trusted = !distrusted_.contains(name);
  lock.unlock();
  try {
    if (is_trusted) return local_->Map(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound || path != directory_.DataFile(name)) throw;
  }
  const std::optional<wire::DataFile> file = FindFile(name);
  if (!file) FailRemoved(name);
  return std::make_shared<FetchedFile>(
      path, file->bytes(), [this, name](uint64_t offset, auto part) { Fetch(name, offset, part); });
}

void ClusterFiles::Fetch(const std::string& name, uint64_t offset, std::span<std::byte> part) {
  const auto read = [&](NodeId holder) {
    std::byte* next = part.data();
    ReadFilePart(peers_, holder, name, offset, part.size(), [&](std::span<const std::byte> piece) {
      std::memcpy(next, piece.data(), piece.size());
      next += piece.size();
    });
  };
  for (bool is_first = true;; is_first = false) {
    const std::optional<wire::DataFile> file = FindFile(name);
    if (!file) FailRemoved(name);
    try {
      TryHoldersOf(peers_, *file, read);
      break;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kIo) throw;
      // The replicas may have moved, to this node too.
      if (std::filesystem::exists(directory_.DataFile(name))) return read(peers_.self());
      if (!is_first) throw;
      peers_.log.Refresh();
      peers_.membership.CallRoll();
    }
  }
  CountFetched(name, part.size());
}

void ClusterFiles::CountFetched(const std::string& name, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = fetched_bytes_.try_emplace(name);
  if (is_new) fetched_order_.push_back(name);
  entry->second += bytes;
  for (fetched_total_ += bytes; fetched_total_ > MemoryLimit() / 8; fetched_order_.pop_front()) {
    fetched_total_ -= fetched_bytes_.extract(fetched_order_.front()).mapped();
    close_(fetched_order_.front());
  }
}

std::vector<std::string> ClusterFiles::List(const std::string& path) {
  std::vector<std::string> names = local_->List(path);
  if (path != directory_.data()) return names;
  const std::lock_guard lock(mutex_);
  std::erase_if(fetched_order_, [&](const std::string& name) {
    if (FindFile(name)) return false;
    fetched_total_ -= fetched_bytes_.extract(name).mapped();
    close_(name);
    return true;
  });
  names.insert(names.end(), fetched_order_.begin(), fetched_order_.end());
  return names;
}

void ClusterFiles::Reopen(const std::string& name, bool is_trusted) {
  const std::lock_guard lock(mutex_);
  if (is_trusted) {
    distrusted_.erase(name);
  } else {
    distrusted_.insert(name);
  }
  close_(name);
}

}  // namespace stele
