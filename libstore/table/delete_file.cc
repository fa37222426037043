#include "libstore/table/delete_file.h"

#include <xxhash.h>

#include <array>
#include <cstring>
#include <utility>

#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr std::array<char, 8> kMagic{'S', 'T', 'E', 'L', 'E', 'D', 'E', 'L'};
constexpr uint32_t kFormat = 1;

struct Header {
  std::array<char, 8> magic;
  uint32_t format;
  uint32_t entries;
};

uint64_t Checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

template <typename T>
T LoadAt(std::span<const std::byte> bytes, size_t offset) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

template <typename T>
void StoreAt(std::span<std::byte> bytes, size_t offset, const T& value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

}  // namespace

struct DeleteFile::Entry {
  std::array<char, 40> segment;
  Extent extent;

  static size_t OffsetOf(size_t entry) { return sizeof(Header) + entry * sizeof(Entry); }
};

uint64_t DeleteFile::Write(BitmapsBySegment& bitmaps, WritableFile& file) {
  static_assert(sizeof(Header) == 16 && sizeof(Entry) == 64);
  const size_t entries_end = Entry::OffsetOf(bitmaps.size());
  std::vector<std::byte> bytes(entries_end + sizeof(uint64_t));
  StoreAt(bytes, 0, Header{kMagic, kFormat, static_cast<uint32_t>(bitmaps.size())});
  size_t entries = 0;
  for (auto& [segment, rows] : bitmaps) {
    const size_t offset = bytes.size();
    rows.Encode(bytes);
    Entry entry{{},
                {offset, static_cast<uint32_t>(bytes.size() - offset),
                 static_cast<uint32_t>(rows.count()), Checksum(std::span(bytes).subspan(offset))}};
    Ensure(segment.size() < entry.segment.size(), "a segment's name is short");
    segment.copy(entry.segment.data(), segment.size());
    StoreAt(bytes, Entry::OffsetOf(entries++), entry);
  }
  StoreAt(bytes, entries_end, Checksum(std::span(bytes).first(entries_end)));
  file.Append(bytes);
  return bytes.size();
}

DeleteFile::DeleteFile(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  const std::span<const std::byte> bytes = file_->bytes();
  if (bytes.size() < sizeof(Header)) FailDamaged(bytes.size(), "it is cut short");
  const auto header = LoadAt<Header>(bytes, 0);
  if (header.magic != kMagic) FailDamaged(0, "it does not begin as a delete file does");
  const size_t entries_end = Entry::OffsetOf(header.entries);
  const bool intact = entries_end + sizeof(uint64_t) <= bytes.size() &&
                      LoadAt<uint64_t>(bytes, entries_end) == Checksum(bytes.first(entries_end));
  if (header.format > kFormat) {
    Fail(ErrorCode::kUnsupported,
         "{} has format {}, and this release reads up to format {}; it is damaged at offset 8, or "
         "needs a newer Stele",
         file_->path(), header.format, kFormat);
  }
  if (!intact) FailDamaged(0, "its list of bitmaps does not match its checksum");
  for (size_t i = 0; i < header.entries; ++i) {
    const auto entry = LoadAt<Entry>(bytes, Entry::OffsetOf(i));
    if (entry.extent.offset > bytes.size() ||
        entry.extent.bytes > bytes.size() - entry.extent.offset) {
      FailDamaged(bytes.size(), "it is cut short");
    }
    const char* const name = entry.segment.data();
    extents_.emplace(std::string(name, strnlen(name, entry.segment.size())), entry.extent);
  }
}

uint64_t DeleteFile::CountFor(const FileRecord& segment) const {
  const auto found = extents_.find(segment.name);
  return found == extents_.end() ? 0 : found->second.rows;
}

void DeleteFile::AddTo(DeleteBitmap& rows, const FileRecord& segment) const {
  const auto found = extents_.find(segment.name);
  if (found == extents_.end()) return;
  const Extent& extent = found->second;
  const std::span<const std::byte> bytes = file_->bytes().subspan(extent.offset, extent.bytes);
  if (Checksum(bytes) != extent.checksum) {
    FailDamaged(extent.offset, "a bitmap does not match its checksum");
  }
  const std::optional<DeleteBitmap> stored = DeleteBitmap::Decode(bytes, segment.rows);
  if (!stored) FailDamaged(extent.offset, "a bitmap does not fit its segment");
  rows.Add(*stored);
}

void DeleteFile::FailDamaged(uint64_t offset, const char* problem) const {
  Fail(ErrorCode::kCorruption, "{} is damaged at offset {}: {}; restore it from a copy",
       file_->path(), offset, problem);
}

}  // namespace stele
