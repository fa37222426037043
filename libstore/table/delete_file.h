#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "libstore/base/file_system.h"
#include "libstore/catalog/records.h"
#include "libstore/table/delete_bitmap.h"

namespace stele {

// By the name of the segment's file.
using BitmapsBySegment = std::map<std::string, DeleteBitmap>;

// An immutable file with a bitmap for each of some segments of one tablet. Threads share it freely.
// Damage throws Error(kCorruption) with the path and the offset.
//
//   header     "STELEDEL", format (32 bits), entries (32 bits); numbers are little-endian
//   entries    segment name (40 bytes, zero-padded), offset (64), bytes (32), rows (32), XXH3 (64)
//   checksum   XXH3 of all the above (64 bits)
//   bitmaps    in the portable roaring format
class DeleteFile {
 public:
  // Returns the file's size. REQUIRES: no bitmap is empty.
  static uint64_t Write(BitmapsBySegment& bitmaps, WritableFile& file);

  // Reads only the entries. A newer format is refused by name.
  explicit DeleteFile(std::shared_ptr<const MappedFile> file);

  uint64_t CountFor(const FileRecord& segment) const;
  void AddTo(DeleteBitmap& rows, const FileRecord& segment) const;

 private:
  struct Extent {
    uint64_t offset;
    uint32_t bytes;
    uint32_t rows;
    uint64_t checksum;
  };
  struct Entry;

  std::shared_ptr<const MappedFile> file_;
  std::unordered_map<std::string, Extent> extents_;
};

}  // namespace stele
