#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "libstore/base/file_system.h"
#include "libstore/base/memory.h"

namespace stele {

static_assert(std::endian::native == std::endian::little, "files hold numbers as memory does");

using ByteSpan = std::span<const std::byte>;

// Decoders may read this many bytes past the end of their input.
inline constexpr size_t kDecoderOverread = 64;

template <typename T>
T LoadUnaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// XXH3, 64 bits.
uint64_t Checksum(ByteSpan bytes);

// Throws Error(kCorruption).
[[noreturn]] void FailDamaged(const MappedFile& file, uint64_t offset, std::string_view problem);

class ByteWriter {
 public:
  size_t size() const { return bytes_.size(); }
  ByteSpan bytes() const { return {bytes_.data(), bytes_.size()}; }

  // Uninitialised room at the end, padded like a Buffer and valid until the next write.
  std::byte* Extend(size_t count) {
    bytes_.resize(size() + count);
    return bytes_.end() - count;
  }
  void Truncate(size_t size) { bytes_.resize(size); }

  template <typename T>
  void Put(const T& value) {
    std::memcpy(Extend(sizeof value), &value, sizeof value);
  }
  template <typename T>
  void Overwrite(size_t offset, const T& value) {
    std::memcpy(bytes_.data() + offset, &value, sizeof value);
  }
  void PutBytes(const void* bytes, size_t count) {
    bytes_.append({static_cast<const std::byte*>(bytes), count});
  }
  void PutBytes(ByteSpan bytes) { bytes_.append(bytes); }
  void PutText(std::string_view text) {
    Put(static_cast<uint32_t>(text.size()));
    PutBytes(text.data(), text.size());
  }

 private:
  Array<std::byte> bytes_;
};

// A cursor over part of a file. Reading past that part's end throws Error(kCorruption).
class ByteReader {
 public:
  ByteReader(const MappedFile& file, ByteSpan part) : file_(&file), rest_(part) {}

  ByteSpan rest() const { return rest_; }

  const std::byte* Take(size_t count) {
    Require(count <= rest_.size(), "a block ends too soon");
    const std::byte* const start = rest_.data();
    rest_ = rest_.subspan(count);
    return start;
  }
  ByteReader TakePart(size_t count) { return {*file_, {Take(count), count}}; }
  template <typename T>
  T Get() {
    return LoadUnaligned<T>(Take(sizeof(T)));
  }
  std::string_view GetText() {
    const size_t size = Get<uint32_t>();
    return {reinterpret_cast<const char*>(Take(size)), size};
  }

  void Require(bool holds, const char* problem) const {
    if (!holds) [[unlikely]] {
      FailDamaged(*file_, rest_.data() - file_->bytes().data(), problem);
    }
  }

 private:
  const MappedFile* file_;
  ByteSpan rest_;
};

}  // namespace stele
