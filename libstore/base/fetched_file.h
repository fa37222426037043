#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <typeinfo>
#include <vector>

#include "libstore/base/file_system.h"

namespace stele {

// A file that lies elsewhere. Its bytes read as zeros until they have been fetched.
class FetchedFile final : public MappedFile {
 public:
  // Fills `part` with the file's bytes from `offset` on, or throws.
  using Source = std::function<void(uint64_t offset, std::span<std::byte> part)>;

  // REQUIRES: `size` is not 0.
  FetchedFile(std::string path, size_t size, Source source);
  FetchedFile(const FetchedFile&) = delete;
  FetchedFile& operator=(const FetchedFile&) = delete;
  ~FetchedFile() override;

  const std::string& path() const override { return path_; }
  std::span<const std::byte> bytes() const override { return bytes_; }
  // Leaves out what lies past the end.
  void Fetch(uint64_t offset, uint64_t size) const;

 private:
  const std::string path_;
  const Source source_;
  std::span<std::byte> bytes_;
  mutable std::mutex mutex_;
  mutable std::vector<bool> has_block_;
};

// Call it before reading that part of any data file.
inline void FetchPart(const MappedFile& file, uint64_t offset, uint64_t size) {
  if (typeid(file) == typeid(FetchedFile)) [[unlikely]] {
    static_cast<const FetchedFile&>(file).Fetch(offset, size);
  }
}

}  // namespace stele
