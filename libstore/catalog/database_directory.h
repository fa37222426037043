#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "libstore/base/file_system.h"

namespace stele {

// Where a database keeps what.
class DatabaseDirectory {
 public:
  explicit DatabaseDirectory(std::string root) : root_(std::move(root)) {}

  const std::string& root() const { return root_; }
  std::string catalog() const { return root_ + "/catalog"; }
  std::string data() const { return root_ + "/data"; }
  std::string writers() const { return root_ + "/writers"; }
  std::string DataFile(std::string_view name) const { return data().append("/").append(name); }
  std::string WriterFile(std::string_view id) const { return writers().append("/").append(id); }
  std::string LockFile(std::string_view name) const { return (root_ + "/locks/").append(name); }

  // Whether a first commit has begun. Files that precede it do not make a database.
  bool HasCatalog() const;

  // Makes the folders, durably; any number of processes may do so at once.
  // Throws Error(kInvalid) rather than take over a directory that holds something else.
  void Create(FileSystem& files) const;

 private:
  std::string root_;
};

}  // namespace stele
