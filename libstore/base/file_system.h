#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stele {

// A new file being written front to back. Failures throw Error(kIo), naming the path.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void Append(std::span<const std::byte> bytes) = 0;
  // Makes the contents durable and closes the file. A failure is final: the file must be abandoned.
  virtual void SyncAndClose() = 0;
};

// An immutable file, mapped whole. Threads share it freely.
class MappedFile {
 public:
  virtual ~MappedFile() = default;
  virtual const std::string& path() const = 0;
  // Nothing past the end may be read.
  virtual std::span<const std::byte> bytes() const = 0;
};

// All I/O on a database's data files goes through here, so that tests can fail or lose any write.
class FileSystem {
 public:
  virtual ~FileSystem() = default;
  // Fails if the path exists.
  virtual std::unique_ptr<WritableFile> Create(const std::string& path) = 0;
  // A missing file throws Error(kNotFound).
  virtual std::shared_ptr<const MappedFile> Map(const std::string& path) = 0;
  // A missing file is no error.
  virtual void Remove(const std::string& path) = 0;
  // Makes the directory and any missing parents, durably.
  virtual void MakeDirectory(const std::string& path) = 0;
  virtual void SyncDirectory(const std::string& path) = 0;
  // The entries' names; none for a missing directory.
  virtual std::vector<std::string> List(const std::string& path) = 0;
};

std::shared_ptr<FileSystem> LocalFileSystem();

}  // namespace stele
