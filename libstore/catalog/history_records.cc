#include "libstore/catalog/history_records.h"

#include <initializer_list>
#include <string_view>
#include <utility>

namespace stele {
namespace {

constexpr size_t kNumberBytes = 8;

std::string KeyOf(char kind, std::initializer_list<uint64_t> numbers) {
  std::string key(1 + kNumberBytes * numbers.size(), kind);
  size_t position = 0;
  for (const uint64_t number : numbers) SetNumberInKey(key, position++, number);
  return key;
}

}  // namespace

std::string HistoryRecord::Key(uint64_t table_id) { return KeyOf('H', {table_id}); }

std::string RestorePointRecord::Key(uint64_t table_id, uint64_t point) {
  return KeyOf('P', {table_id, point});
}
KeyRange RestorePointRecord::From(uint64_t table_id, uint64_t point) {
  return {Key(table_id, point), Key(table_id + 1, 0)};
}

std::string KeptFileRecord::Key(uint64_t table_id, const std::string& name) {
  return KeyOf('K', {table_id}) + name;
}

std::string DroppedRecord::Key(int64_t expires_micros, uint64_t version, uint64_t table_id) {
  return KeyOf('D', {static_cast<uint64_t>(expires_micros), version, table_id});
}
KeyRange DroppedRecord::Until(int64_t micros) { return {All().begin, Key(micros + 1, 0, 0)}; }

std::string PointImagePrefix(uint64_t table_id, uint64_t point) {
  return KeyOf('U', {table_id, point});
}
std::string BackupImagePrefix(uint64_t number) { return KeyOf('O', {number}); }

// No record is empty.
std::string EncodeImage(const Image& image) { return image.value_or(""); }
Image DecodeImage(const std::string& bytes) { return bytes.empty() ? Image() : bytes; }

CatalogEdit::Changes ReadImages(const CatalogState& state, const std::string& first,
                                const std::string& end) {
  CatalogEdit::Changes images;
  for (const auto& [key, value] : state.Scan({first, end}, CatalogState::kAll)) {
    images.try_emplace(key.substr(first.size()), DecodeImage(value));
  }
  return images;
}

void SetRecord(CatalogEdit& edit, const std::string& key, const Image& image) {
  if (image) {
    edit.Put(key, *image);
  } else {
    edit.Delete(key);
  }
}

bool IsTableKey(const std::string& key) {
  constexpr std::string_view kOtherKinds = "cdenr";
  return key.size() > kNumberBytes && key[0] >= 'a' &&
         kOtherKinds.find(key[0]) == std::string_view::npos;
}

uint64_t NumberInKey(const std::string& key, size_t position) {
  uint64_t number = 0;
  for (const char byte : std::string_view(key).substr(1 + position * kNumberBytes, kNumberBytes)) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

void SetNumberInKey(std::string& key, size_t position, uint64_t number) {
  for (size_t i = kNumberBytes; i > 0; --i, number >>= 8) {
    key.at(position * kNumberBytes + i) = static_cast<char>(number);
  }
}

std::vector<FileRecord> FilesOfRecord(const std::string& key, const Image& image) {
  if (image && key[0] == kRowsetKind) return DecodeRecord<RowsetRecord>(*image).segments;
  std::vector<FileRecord> files;
  if (image && key[0] == kTabletKind) {
    for (DeleteLayerRecord& layer : DecodeRecord<TabletRecord>(*image).deletes) {
      files.push_back(std::move(layer.file));
    }
  }
  return files;
}

}  // namespace stele
