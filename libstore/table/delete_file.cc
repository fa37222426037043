#include "libstore/table/delete_file.h"

#include <array>
#include <cstring>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/fetched_file.h"
#include "libstore/encoding/bytes.h"

namespace stele {
namespace {

constexpr std::array<char, 8> kMagic{'S', 'T', 'E', 'L', 'E', 'D', 'E', 'L'};
constexpr uint32_t kFormat = 1;

struct Header {
  std::array<char, 8> magic;
  uint32_t format;
  uint32_t entries;
};

}  // namespace

struct DeleteFile::Entry {
  std::array<char, 40> segment;
  Extent extent;

  static size_t OffsetOf(size_t entry) { return sizeof(Header) + entry * sizeof(Entry); }
};

uint64_t DeleteFile::Write(BitmapsBySegment& bitmaps, WritableFile& file) {
  static_assert(sizeof(Header) == 16 && sizeof(Entry) == 64);
  ByteWriter out;
  out.Put(Header{kMagic, kFormat, static_cast<uint32_t>(bitmaps.size())});
  out.Extend(bitmaps.size() * sizeof(Entry) + sizeof(uint64_t));
  size_t entries = 0;
  for (auto& [segment, rows] : bitmaps) {
    const size_t offset = out.size();
    rows.Encode(out);
    Entry entry{{},
                {offset, static_cast<uint32_t>(out.size() - offset),
                 static_cast<uint32_t>(rows.count()), Checksum(out.bytes().subspan(offset))}};
    Ensure(segment.size() < entry.segment.size(), "a segment's name is short");
    segment.copy(entry.segment.data(), segment.size());
    out.Overwrite(Entry::OffsetOf(entries++), entry);
  }
  const size_t entries_end = Entry::OffsetOf(entries);
  out.Overwrite(entries_end, Checksum(out.bytes().first(entries_end)));
  file.Append(out.bytes());
  return out.size();
}

DeleteFile::DeleteFile(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  const ByteSpan bytes = file_->bytes();
  FetchPart(*file_, 0, bytes.size());
  ByteReader in(*file_, bytes);
  const auto header = in.Get<Header>();
  if (header.magic != kMagic) FailDamaged(*file_, 0, "it does not begin as a delete file does");
  if (header.format > kFormat) {
    Fail(ErrorCode::kUnsupported,
         "{} has format {}, and this release reads up to format {}; upgrade Stele", file_->path(),
         header.format, kFormat);
  }
  ByteReader entries = in.TakePart(header.entries * sizeof(Entry));
  if (in.Get<uint64_t>() != Checksum(bytes.first(Entry::OffsetOf(header.entries)))) {
    FailDamaged(*file_, 0, "its list of bitmaps does not match its checksum");
  }
  while (!entries.rest().empty()) {
    const auto [segment, extent] = entries.Get<Entry>();
    entries.Require(extent.offset <= bytes.size() && extent.bytes <= bytes.size() - extent.offset,
                    "a bitmap lies past the end of the file");
    extents_.emplace(std::string(segment.data(), strnlen(segment.data(), segment.size())), extent);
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
  const ByteSpan bytes = file_->bytes().subspan(extent.offset, extent.bytes);
  if (Checksum(bytes) != extent.checksum) {
    FailDamaged(*file_, extent.offset, "a bitmap does not match its checksum");
  }
  const std::optional<DeleteBitmap> stored = DeleteBitmap::Decode(bytes, segment.rows);
  if (!stored) FailDamaged(*file_, extent.offset, "a bitmap does not fit its segment");
  rows.Add(*stored);
}

}  // namespace stele
