#include "libstore/base/fetched_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "libstore/base/descriptor.h"

namespace stele {
namespace {

constexpr uint64_t kBlockBytes = uint64_t{64} << 10;

}  // namespace

FetchedFile::FetchedFile(std::string path, size_t size, Source source)
    : path_(std::move(path)),
      source_(std::move(source)),
      has_block_((size + kBlockBytes - 1) / kBlockBytes) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) FailWithErrno("map", path_);
  bytes_ = {static_cast<std::byte*>(start), size};
}

FetchedFile::~FetchedFile() { munmap(bytes_.data(), bytes_.size()); }

void FetchedFile::Fetch(uint64_t offset, uint64_t size) const {
  const size_t end = std::min(has_block_.size(), (offset + size + kBlockBytes - 1) / kBlockBytes);
  const std::lock_guard lock(mutex_);
  for (size_t first = offset / kBlockBytes; first < end; ++first) {
    size_t last = first;
    while (last < end && !has_block_[last]) ++last;
    if (last == first) continue;
    const std::span<std::byte> rest = bytes_.subspan(first * kBlockBytes);
    source_(first * kBlockBytes, rest.first(std::min(rest.size(), (last - first) * kBlockBytes)));
    for (; first < last; ++first) has_block_[first] = true;
  }
}

}  // namespace stele
