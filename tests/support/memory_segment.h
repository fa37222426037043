#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libstore/segment/segment.h"

namespace stele {

// Holds exactly the file's bytes, so that AddressSanitizer sees any read past them.
class MemoryFile final : public WritableFile, public MappedFile {
 public:
  explicit MemoryFile(std::vector<std::byte> bytes = {}) : bytes_(std::move(bytes)) {}

  void Append(std::span<const std::byte> bytes) override {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }
  void SyncAndClose() override { bytes_.shrink_to_fit(); }
  const std::string& path() const override { return path_; }
  std::span<const std::byte> bytes() const override { return bytes_; }

 private:
  std::string path_ = "memory.seg";
  std::vector<std::byte> bytes_;
};

// With one column for each of the batch's. A column's id is its position plus 100.
inline SegmentLayout LayoutOf(const Batch& rows, std::vector<size_t> sort_key = {},
                              std::vector<size_t> primary_key = {}) {
  constexpr DataType kTypes[] = {DataType::BigInt(), DataType::LargeInt(), DataType::Double(),
                                 DataType::String()};
  SegmentLayout layout = {{}, std::move(sort_key), std::move(primary_key)};
  for (const Column& column : rows.columns) {
    layout.columns.push_back({static_cast<uint32_t>(100 + layout.columns.size()),
                              kTypes[static_cast<size_t>(column.physical())]});
  }
  return layout;
}

inline std::shared_ptr<MemoryFile> WriteToMemory(const SegmentLayout& layout, const Batch& rows) {
  auto file = std::make_shared<MemoryFile>();
  WriteSegment(layout, rows, *file);
  file->SyncAndClose();
  return file;
}

}  // namespace stele
