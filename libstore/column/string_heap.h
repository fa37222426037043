#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "libstore/base/memory.h"
#include "libstore/column/string_ref.h"

namespace stele {

// Keeps alive the bytes that a column's StringRefs point to. One thread fills it; afterwards
// threads share it freely.
class StringHeap {
 public:
  // Room for text that never moves, followed by at least Buffer::kPadding readable bytes.
  char* Allocate(size_t bytes) {
    if (bytes > free_bytes_ || next_ == nullptr) [[unlikely]]
      AddBlock(bytes);
    char* const start = next_;
    next_ += bytes;
    free_bytes_ -= bytes;
    return start;
  }

  StringRef Copy(std::string_view text) {
    if (text.size() <= StringRef::kInlineBytes) return StringRef(text);
    char* const copy = Allocate(text.size());
    std::memcpy(copy, text.data(), text.size());
    return StringRef({copy, text.size()});
  }
  StringRef Copy(const StringRef& text) { return text.is_inline() ? text : Copy(text.view()); }

  // Keeps alive bytes held elsewhere: another heap, a mapped file, an input chunk.
  void Retain(std::shared_ptr<const void> owner);

  // Its own blocks, without what it retains.
  size_t allocated_bytes() const { return allocated_bytes_; }

 private:
  void AddBlock(size_t bytes);

  std::vector<Buffer> blocks_;
  std::vector<std::shared_ptr<const void>> retained_;
  char* next_ = nullptr;
  size_t free_bytes_ = 0;
  size_t allocated_bytes_ = 0;
};

}  // namespace stele
