#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "libstore/encoding/stream.h"
#include "libstore/encoding/symbol_encoder.h"

namespace stele {

// Writes a column's text as streams, in the encoding that does best on a sample of it.
class TextEncoder {
 public:
  // `bytes` is the values' total size.
  TextEncoder(std::span<const StringRef> column, uint64_t bytes);

  // What decoding needs beside the streams, or null.
  const SymbolTable* symbols() const { return symbols_ ? &symbols_->table() : nullptr; }
  // REQUIRES: 1 to kPageRows values.
  void Encode(std::span<const StringRef> values, ByteWriter& out) const;

 private:
  std::optional<SymbolEncoder> symbols_;
  bool use_zstd_ = false;
};

// One stream each, in a given encoding.
void EncodePlainText(std::span<const StringRef> values, ByteWriter& out);
void EncodeZstdText(std::span<const StringRef> values, ByteWriter& out);
// REQUIRES: the values' total size fits 32 bits.
void EncodeSymbolText(const SymbolEncoder& encoder, std::span<const StringRef> values,
                      ByteWriter& out);

inline uint64_t TotalBytes(std::span<const StringRef> values) {
  uint64_t bytes = 0;
  for (const StringRef& value : values) bytes += value.size();
  return bytes;
}

}  // namespace stele
