#pragma once

#include <memory>
#include <string>

#include "libstore/catalog/records.h"
#include "libstore/segment/segment.h"
#include "libstore/table/delete_file.h"
#include "libstore/table/object_cache.h"

namespace stele {

// Opens a database's immutable files, and keeps them open from one snapshot to the next.
// A file that is missing or is not as its record says throws Error(kCorruption).
class DataFiles {
 public:
  DataFiles(const DatabaseDirectory& directory, FileSystem& files)
      : directory_(directory), files_(files) {}

  std::string PathOf(const FileRecord& file) const { return directory_.DataFile(file.name); }
  std::shared_ptr<const Segment> OpenSegment(const FileRecord& file);
  std::shared_ptr<const DeleteFile> OpenDeleteFile(const FileRecord& file);

  // Also for what is derived from a file, under "FILE:what", or from several, under ":what".
  ObjectCache& cache() { return cache_; }

  // An open file keeps its disk space, so both of these close it.
  void Remove(const std::string& name);
  void CloseRetired(const CatalogState& state);

 private:
  std::shared_ptr<const MappedFile> Map(const FileRecord& file) const;

  const DatabaseDirectory& directory_;
  FileSystem& files_;
  ObjectCache cache_;
};

}  // namespace stele
