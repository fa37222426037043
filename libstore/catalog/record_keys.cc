#include <initializer_list>

#include "libstore/base/error.h"
#include "libstore/catalog/auto_increment_record.h"
#include "libstore/catalog/records.h"

namespace stele {
namespace {

std::string MakeKey(char kind, std::initializer_list<uint64_t> numbers) {
  std::string key(1, kind);
  for (const uint64_t number : numbers) {
    for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
  }
  return key;
}

KeyRange Under(char kind, std::initializer_list<uint64_t> numbers) {
  return KeyRange::WithPrefix(MakeKey(kind, numbers));
}

}  // namespace

std::string DatabaseRecord::Key(std::string_view name) { return MakeKey('d', {}).append(name); }

std::string NameRecord::Key(const TableName& name) { return Of(name.database).begin + name.table; }
KeyRange NameRecord::Of(const std::string& database) {
  return KeyRange::WithPrefix(MakeKey('n', {}) + database + '\0');
}

std::string TableRecord::Key(uint64_t table_id) { return MakeKey('t', {table_id}); }
std::string TableStateRecord::Key(uint64_t table_id) { return MakeKey('s', {table_id}); }

std::string AutoIncrementRecord::Key(uint64_t table_id) { return MakeKey('i', {table_id}); }

std::string PartitionRecord::Key(uint64_t table_id, uint64_t partition_id) {
  return MakeKey('p', {table_id, partition_id});
}
KeyRange PartitionRecord::Of(uint64_t table_id) { return Under('p', {table_id}); }

std::string PartitionIndexRecord::Key(uint64_t table_id, By by, std::string_view entry) {
  return (MakeKey('q', {table_id}) + static_cast<char>(by)).append(entry);
}
KeyRange PartitionIndexRecord::Of(uint64_t table_id) { return Under('q', {table_id}); }

std::string TabletRecord::Key(uint64_t table_id, uint64_t tablet_id) {
  return MakeKey('b', {table_id, tablet_id});
}
KeyRange TabletRecord::Of(uint64_t table_id) { return Under('b', {table_id}); }

std::string RowsetRecord::Key(uint64_t table_id, uint64_t tablet_id, uint64_t last_version) {
  return MakeKey('w', {table_id, tablet_id, last_version});
}
KeyRange RowsetRecord::Of(uint64_t table_id, uint64_t tablet_id) {
  return Under('w', {table_id, tablet_id});
}
KeyRange RowsetRecord::Of(uint64_t table_id) { return Under('w', {table_id}); }

std::string StoredLabelRecord::Key(uint64_t table_id, std::string_view label) {
  return MakeKey('l', {table_id}).append(label);
}

std::string ExpiryRecord::Key(int64_t expires_micros, const std::string& label_key) {
  return MakeKey('e', {static_cast<uint64_t>(expires_micros)}) + label_key;
}
KeyRange ExpiryRecord::Until(int64_t micros) { return {MakeKey('e', {}), Key(micros + 1, "")}; }

std::string RetiredRecord::Key(uint64_t version, uint64_t table_id, uint64_t part) {
  return MakeKey('r', {version, table_id, part});
}
KeyRange RetiredRecord::Of(uint64_t version) { return Under('r', {version}); }
KeyRange RetiredRecord::Of(uint64_t version, uint64_t table_id) {
  return Under('r', {version, table_id});
}

void FailMissingRecord(const std::string& key) {
  Fail(ErrorCode::kCorruption,
       "the catalog is damaged: a record of kind '{}' is missing; restore the database from a copy",
       key[0]);
}

}  // namespace stele
