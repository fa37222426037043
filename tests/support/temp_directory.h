#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "libstore/base/error.h"

namespace stele {

// A fresh directory, removed with all that it holds.
class TempDirectory {
 public:
  TempDirectory() : path_(std::filesystem::temp_directory_path() / "stele-test-XXXXXX") {
    Ensure(mkdtemp(path_.data()) != nullptr, "a temporary directory can be made");
  }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace stele
