#include "libstore/encoding/text_encoder.h"

#include <algorithm>
#include <vector>

namespace stele {
namespace {

constexpr uint64_t kMinCompressedColumnBytes = 8 << 10;
constexpr uint64_t kMinSampleBytes = 8 << 10;
constexpr uint64_t kMaxSampleBytes = 384 << 10;
constexpr uint64_t kTrialBytes = 32 << 10;
constexpr size_t kMaxSampledValueBytes = 4 << 10;
// Encoding takes five times a page's size in memory.
constexpr uint64_t kMaxSymbolPageBytes = 32 << 20;
// Short values are picked and compared too often to decompress a page for each.
constexpr uint64_t kMinZstdValueBytes = 64;

// The starts of values from all over the column, about `wanted_bytes` in all.
std::vector<StringRef> Sample(std::span<const StringRef> column, uint64_t wanted_bytes,
                              uint64_t seed) {
  std::vector<StringRef> sample;
  // A prime stride visits each row once, in an order unrelated to any pattern in them.
  constexpr uint64_t kStride = 2654435761;
  uint64_t bytes = 0;
  for (size_t i = 0; i < column.size() && bytes < wanted_bytes; ++i) {
    const StringRef& value = column[(seed + i * kStride) % column.size()];
    if (value.size() == 0) continue;
    sample.emplace_back(value.view().substr(0, kMaxSampledValueBytes));
    bytes += sample.back().size();
  }
  return sample;
}

}  // namespace

TextEncoder::TextEncoder(std::span<const StringRef> column, uint64_t bytes) {
  if (bytes < kMinCompressedColumnBytes) return;
  const uint64_t sample_bytes = std::clamp(bytes / 24, kMinSampleBytes, kMaxSampleBytes);
  symbols_ = TrainSymbols(WordList(Sample(column, sample_bytes, 0)), bytes);

  std::vector<StringRef> trial =
      Sample(column, std::min(sample_bytes, kTrialBytes), column.size() / 2);
  trial.resize(std::min(trial.size(), kPageRows));
  const uint64_t plain_bytes = TotalBytes(trial);
  ByteWriter encoded;
  EncodeSymbolText(*symbols_, trial, encoded);
  uint64_t best_bytes = encoded.size();
  if (best_bytes > plain_bytes * 4 / 5) {
    symbols_.reset();
    best_bytes = plain_bytes;
  }

  if (plain_bytes < kMinZstdValueBytes * trial.size()) return;
  encoded.Truncate(0);
  EncodeZstdText(trial, encoded);
  use_zstd_ = 2 * encoded.size() < best_bytes;
  if (use_zstd_) symbols_.reset();
}

void TextEncoder::Encode(std::span<const StringRef> values, ByteWriter& out) const {
  const uint64_t bytes = TotalBytes(values);
  const size_t start = out.size();
  if (bytes > kMaxSymbolPageBytes ? symbols_ || use_zstd_ : use_zstd_) {
    EncodeZstdText(values, out);
  } else if (symbols_) {
    EncodeSymbolText(*symbols_, values, out);
  }
  if (out.size() != start && out.size() - start < bytes) return;
  out.Truncate(start);
  EncodePlainText(values, out);
}

}  // namespace stele
