#include "libstore/catalog/view_records.h"

#include <string_view>

#include "libstore/catalog/history_records.h"
#include "libstore/catalog/record_fields.h"

namespace stele {
namespace {

constexpr size_t kTaggedNumberBytes = 9;

std::string TaggedNumber(char tag, uint64_t number) {
  std::string bytes(kTaggedNumberBytes, tag);
  SetNumberInKey(bytes, 0, number);
  return bytes;
}

std::string ViewPrefix(uint64_t table_id) { return TaggedNumber('v', table_id); }

template <typename Items>
void AppendItems(const Items& items, std::string& bytes) {
  const auto count = static_cast<uint32_t>(items.size());
  bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
  if (count > 0) bytes.append(reinterpret_cast<const char*>(items.data()), count * sizeof items[0]);
}

// Returns false if the bytes end too soon.
template <typename Items>
bool TakeItems(std::string_view& rest, Items& items) {
  uint32_t count = 0;
  if (rest.size() < sizeof count) return false;
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&count), sizeof count));
  if (rest.size() / sizeof items[0] < count) return false;
  items.resize(count);
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(items.data()), count * sizeof items[0]));
  return true;
}

}  // namespace

STELE_FIELDS(ViewInputRecord, table_offset, version, filled_partitions)
STELE_RECORD(ViewPartitionRecord, signature, refreshed_micros, inputs, files_digest)
STELE_FIELDS(FileIdentity, path, size, modified_nanos, inode)
STELE_FIELDS(ViewSourceRecord, call, directory, columns)
STELE_RECORD(ViewRecord, query_names, state_tables, linked_offsets, inactive, refreshes, baseline,
             sources, files, granted_databases)

template <>
std::string EncodeRecord(const ViewLinkRecord& record) {
  std::string bytes(1, kRecordFormat);
  AppendItems(record.database, bytes);
  AppendItems(record.view, bytes);
  AppendItems(std::string{static_cast<char>(record.trigger), record.aggregates ? '\1' : '\0'},
              bytes);
  AppendItems(record.table_offsets, bytes);
  AppendItems(record.column_ids, bytes);
  return bytes;
}

template <>
ViewLinkRecord DecodeRecord(const std::string& bytes) {
  RequireRecordFormat(bytes);
  std::string_view rest = std::string_view(bytes).substr(1);
  ViewLinkRecord record;
  std::string flags;
  if (!TakeItems(rest, record.database) || !TakeItems(rest, record.view) ||
      !TakeItems(rest, flags) || flags.size() < 2 || !TakeItems(rest, record.table_offsets) ||
      !TakeItems(rest, record.column_ids)) {
    FailDamagedRecord("a view's link ends too soon");
  }
  record.trigger = static_cast<RefreshTrigger>(flags[0]);
  record.aggregates = flags[1] != 0;
  return record;
}

std::string ViewRecord::Key(uint64_t view_id) { return ViewPrefix(view_id) + 'd'; }

std::string ViewPartitionRecord::Key(uint64_t view_id, const PartitionBounds& bounds) {
  return Of(view_id).begin + (bounds.values.empty() ? bounds.upper : bounds.values[0]);
}
KeyRange ViewPartitionRecord::Of(uint64_t view_id) {
  return KeyRange::WithPrefix(ViewPrefix(view_id) + 'p');
}

std::string ViewLinkRecord::Key(uint64_t table_id, uint64_t view_id) {
  return ViewPrefix(table_id) + TaggedNumber('l', view_id - table_id);
}
KeyRange ViewLinkRecord::Of(uint64_t table_id) {
  return KeyRange::WithPrefix(ViewPrefix(table_id) + 'l');
}
uint64_t ViewLinkRecord::ViewIdIn(const std::string& key) {
  return NumberInKey(key, 0) + NumberInKey(key.substr(kTaggedNumberBytes), 0);
}

KeyRange AllViewRecords() { return KeyRange::WithPrefix("v"); }
KeyRange ViewRecordsOf(uint64_t table_id) { return KeyRange::WithPrefix(ViewPrefix(table_id)); }

}  // namespace stele
