#include "libstore/catalog/database_directory.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "libstore/base/descriptor.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr std::string_view kMarker = "/STELE";

bool IsPresent(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR) FailWithErrno("examine", path);
  return false;
}

}  // namespace

bool DatabaseDirectory::HasCatalog() const {
  return IsPresent(std::string(root_).append(kMarker)) && IsPresent(catalog());
}

void DatabaseDirectory::Create(FileSystem& files) const {
  if (HasCatalog()) return;
  if (root_.empty()) Fail(ErrorCode::kInvalid, "the database directory's name is empty");
  const std::string marker = std::string(root_).append(kMarker);
  // The marker is made first and looked for last, so another creator's files never seem foreign.
  for (const std::string& name : files.List(root_)) {
    if (name == "lost+found" || IsPresent(marker)) continue;
    Fail(ErrorCode::kInvalid,
         "{} is not a Stele database and is not empty (it holds {}); name a new or empty directory",
         root_, QuoteForMessage(name));
  }
  files.MakeDirectory(root_);
  Descriptor::Open(marker, O_RDONLY | O_CREAT);
  files.SyncDirectory(root_);
  for (const std::string& folder : {root_ + "/locks", data(), writers()}) {
    files.MakeDirectory(folder);
  }
}

}  // namespace stele
