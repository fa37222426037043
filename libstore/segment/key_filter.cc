#include "libstore/segment/key_filter.h"

#include <algorithm>

#include "libstore/segment/format.h"

namespace stele {
namespace {

constexpr size_t kBitsPerKey = 10;

// A page is its words and then their checksum.
constexpr size_t PageBytes(size_t keys) {
  return keys == 0 ? 0 : (WordsFor(keys * kBitsPerKey) + 1) * sizeof(uint64_t);
}

size_t WordOf(uint64_t hash, size_t words) { return ((hash >> 32) * words) >> 32; }

uint64_t BitsOf(uint64_t hash) {
  uint64_t bits = 0;
  for (int shift = 0; shift < 24; shift += 6) bits |= uint64_t{1} << ((hash >> shift) % 64);
  return bits;
}

}  // namespace

void KeyFilter::Write(std::span<const uint64_t> hashes, ByteWriter& out) {
  while (!hashes.empty()) {
    const size_t keys = std::min(hashes.size(), kPageRows);
    const size_t word_count = WordsFor(keys * kBitsPerKey);
    std::array<uint64_t, WordsFor(kPageRows * kBitsPerKey)> words{};
    for (const uint64_t hash : hashes.first(keys)) words[WordOf(hash, word_count)] |= BitsOf(hash);
    const ByteSpan bytes = std::as_bytes(std::span(words.data(), word_count));
    out.PutBytes(bytes);
    out.Put(Checksum(bytes));
    hashes = hashes.subspan(keys);
  }
}

KeyFilter::KeyFilter(const MappedFile& file, uint64_t offset, size_t keys)
    : file_(file), offset_(offset), keys_(keys), verified_(PagesFor(keys)) {}

ByteSpan KeyFilter::OpenPage(size_t page) const {
  const uint64_t offset = offset_ + page * PageBytes(kPageRows);
  const size_t size = PageBytes(std::min(kPageRows, keys_ - page * kPageRows));
  ByteReader bytes = LocateBytes(file_, offset, size);
  const ByteSpan words = bytes.TakePart(size - sizeof(uint64_t)).rest();
  if (!verified_[page].load(std::memory_order_relaxed)) {
    ReadBlock(file_, {offset, words.size(), bytes.Get<uint64_t>()});
    verified_[page].store(true, std::memory_order_relaxed);
  }
  return words;
}

size_t KeyFilter::Select(size_t page, std::span<const uint64_t> hashes, uint32_t first,
                         uint32_t* passed) const {
  const ByteSpan words = OpenPage(page);
  const size_t word_count = words.size() / sizeof(uint64_t);
  size_t count = 0;
  for (const uint64_t hash : hashes) {
    const auto word = LoadUnaligned<uint64_t>(&words[WordOf(hash, word_count) * sizeof(uint64_t)]);
    passed[count] = first++;
    count += static_cast<size_t>((BitsOf(hash) & ~word) == 0);
  }
  return count;
}

uint64_t KeyFilter::bytes() const {
  return keys_ / kPageRows * PageBytes(kPageRows) + PageBytes(keys_ % kPageRows);
}

void KeyFilter::Verify() const {
  for (size_t page = 0; page < verified_.size(); ++page) OpenPage(page);
}

}  // namespace stele
