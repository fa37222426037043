#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "libstore/column/batch.h"
#include "libstore/encoding/bytes.h"

// Rows as bytes that are quick to make and to read, for spilling and for other nodes. No file keeps
// them.
namespace stele {

// A cursor over bytes in memory. Reading past their end throws Error(kIo).
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  size_t size() const { return rest_.size(); }

  const char* Take(size_t count) {
    Require(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).data();
  }
  template <typename T>
  T Get() {
    return LoadUnaligned<T>(Take(sizeof(T)));
  }
  // A 32-bit count of things that take a byte or more each.
  size_t GetCount() {
    const size_t count = Get<uint32_t>();
    Require(count <= rest_.size());
    return count;
  }
  std::string_view GetText() {
    const size_t count = GetCount();
    return {Take(count), count};
  }

  static void Require(bool holds) {
    if (!holds) [[unlikely]]
      FailMalformed();
  }

 private:
  [[noreturn]] static void FailMalformed();

  std::string_view rest_;
};

inline std::string_view TextOf(const ByteWriter& writer) {
  return {reinterpret_cast<const char*>(writer.bytes().data()), writer.size()};
}

// REQUIRES: from 1 to kBatchRows rows.
void WriteBatch(const Batch& rows, ByteWriter& out);
// Text is copied, unless `owner` keeps the bytes alive and pads them as a Buffer does.
Batch ReadBatch(WireReader& in, const std::shared_ptr<const void>& owner = nullptr);

}  // namespace stele
