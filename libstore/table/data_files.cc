#include "libstore/table/data_files.h"

#include <unordered_set>

#include "libstore/base/error.h"

namespace stele {
namespace {

// Keeps the cache's mappings well under the 65,530 that Linux allows a process.
constexpr size_t kOpenFileWeightBytes = size_t{16} << 10;

}  // namespace

std::shared_ptr<const Segment> DataFiles::OpenSegment(const FileRecord& file) {
  return cache_.Get<Segment>(file.name, kOpenFileWeightBytes, [&] {
    std::shared_ptr<const Segment> segment = Segment::Open(Map(file));
    if (segment->rows() != file.rows) {
      Fail(ErrorCode::kCorruption, "{} holds {} rows, not {}; restore it from a copy", PathOf(file),
           segment->rows(), file.rows);
    }
    return segment;
  });
}

std::shared_ptr<const DeleteFile> DataFiles::OpenDeleteFile(const FileRecord& file) {
  return cache_.Get<DeleteFile>(file.name, kOpenFileWeightBytes,
                                [&] { return std::make_shared<DeleteFile>(Map(file)); });
}

void DataFiles::Remove(const std::string& name) {
  cache_.Erase(name);
  files_.Remove(directory_.DataFile(name));
}

void DataFiles::CloseRetired(const CatalogState& state) {
  if (cache_.empty()) return;
  // A retired file is still on record, or else is gone from the folder.
  const std::vector<std::string> names = files_.List(directory_.data());
  std::unordered_set<std::string_view> live(names.begin(), names.end());
  for (const RetiredRecord& retired : ScanRecords<RetiredRecord>(state, RetiredRecord::All())) {
    for (const FileRecord& file : retired.files) live.erase(file.name);
  }
  cache_.EraseIf([&](const std::string& key) {
    const std::string_view file = std::string_view(key).substr(0, key.find(':'));
    return !file.empty() && !live.contains(file);
  });
}

std::shared_ptr<const MappedFile> DataFiles::Map(const FileRecord& file) const {
  const std::string path = PathOf(file);
  std::shared_ptr<const MappedFile> mapped;
  try {
    mapped = files_.Map(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    Fail(ErrorCode::kCorruption, "{} is missing; restore it from a copy", path);
  }
  const uint64_t bytes = mapped->bytes().size();
  if (bytes != file.bytes) {
    Fail(ErrorCode::kCorruption,
         "{} is damaged at offset {}: it has {} bytes, not {}; restore it from a copy", path,
         std::min(bytes, file.bytes), bytes, file.bytes);
  }
  return mapped;
}

}  // namespace stele
