#include "libexec/cluster/replicas/replica_files.h"

#include <cstdio>
#include <filesystem>

#include "libstore/base/descriptor.h"
#include "libstore/base/names.h"
#include "libstore/encoding/bytes.h"
#include "libstore/table/background_syncs.h"

namespace stele {
namespace {

bool Matches(const MappedFile& mapped, const wire::DataFile& file) {
  return mapped.bytes().size() == file.bytes() && Checksum(mapped.bytes()) == file.checksum();
}

}  // namespace

ReplicaFiles::ReplicaFiles(const DatabaseDirectory& directory, FileSystem& files)
    : directory_(directory), incoming_(directory.root() + "/incoming/"), files_(files) {
  files_.MakeDirectory(incoming_);
  for (const std::string& name : files_.List(incoming_)) files_.Remove(incoming_ + name);
}

std::string ReplicaFiles::PathOf(const std::string& name) const {
  if (name.empty() || name[0] == '.' || name.find('/') != name.npos) {
    Fail(ErrorCode::kInvalid, "{} is not the name of a data file", QuoteForMessage(name));
  }
  return directory_.DataFile(name);
}

std::shared_ptr<const MappedFile> ReplicaFiles::Map(const std::string& name) const {
  return files_.Map(PathOf(name));
}

wire::DataFile ReplicaFiles::Describe(const std::string& name) const {
  const auto mapped = Map(name);
  wire::DataFile file;
  file.set_name(name);
  file.set_bytes(mapped->bytes().size());
  file.set_checksum(Checksum(mapped->bytes()));
  return file;
}

bool ReplicaFiles::Has(const wire::DataFile& file) const {
  std::error_code missing;
  return std::filesystem::file_size(PathOf(file.name()), missing) == file.bytes();
}

bool ReplicaFiles::IsIntact(const wire::DataFile& file) const {
  try {
    return Matches(*Map(file.name()), file);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return false;
  }
}

void ReplicaFiles::Store(std::span<const wire::DataFile> files, const Fill& fill) {
  std::vector<std::string> copies;
  try {
    BackgroundSyncs syncs;
    for (const wire::DataFile& file : files) {
      const std::string& path = copies.emplace_back(fmt::format("{}{:x}", incoming_, RandomId()));
      const std::shared_ptr<WritableFile> out = files_.Create(path);
      fill(file, *out);
      syncs.Start([out] { out->SyncAndClose(); });
    }
    syncs.WaitForAll();
    for (size_t i = 0; i < files.size(); ++i) {
      if (!Matches(*files_.Map(copies[i]), files[i])) {
        Fail(ErrorCode::kCorruption, "a copy of {} does not match its checksum", files[i].name());
      }
      const std::string path = PathOf(files[i].name());
      const std::lock_guard lock(mutex_);
      if (std::rename(copies[i].c_str(), path.c_str()) != 0) FailWithErrno("create", path);
      stored_since_list_.insert(files[i].name());
    }
    files_.SyncDirectory(directory_.data());
  } catch (const Error&) {
    for (const std::string& path : copies) files_.Remove(path);
    throw;
  }
}

std::vector<std::string> ReplicaFiles::List() {
  {
    const std::lock_guard lock(mutex_);
    stored_since_list_.clear();
  }
  return files_.List(directory_.data());
}

void ReplicaFiles::UnlessStoredAgain(const std::string& name, const std::function<void()>& remove) {
  const std::lock_guard lock(mutex_);
  if (!stored_since_list_.contains(name)) remove();
}

wire::DiskUse ReplicaFiles::DiskUse() const {
  const std::filesystem::space_info space = std::filesystem::space(directory_.root());
  wire::DiskUse use;
  use.set_available_bytes(space.available);
  use.set_total_bytes(space.capacity);
  return use;
}

}  // namespace stele
