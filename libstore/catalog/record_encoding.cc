#include <nlohmann/json.hpp>

#include "libstore/base/error.h"
#include "libstore/catalog/auto_increment_record.h"
#include "libstore/catalog/history_records.h"
#include "libstore/catalog/records.h"

namespace stele {

using Json = nlohmann::json;

// NOLINTBEGIN(readability-identifier-naming): the library finds these by name.

// An integer is its two halves, so that it has one form at either width.
void to_json(Json& json, const Value& value) {
  if (value.is_integer()) {
    json = Json::array({static_cast<int64_t>(value.integer() >> 64), value.int64()});
  } else if (value.is_real()) {
    json = value.real();
  } else if (value.is_text()) {
    json = value.text();
  }
}

void from_json(const Json& json, Value& value) {
  if (json.is_array()) {
    const auto high = static_cast<UInt128>(json.at(0).get<int64_t>());
    const auto low = static_cast<uint64_t>(json.at(1).get<int64_t>());
    value = Value::Integer(static_cast<Int128>(high << 64 | low));
  } else if (json.is_number()) {
    value = Value::Real(json.get<double>());
  } else {
    value = json.is_null() ? Value() : Value::Text(json.get<std::string>());
  }
}

// NOLINTEND(readability-identifier-naming)

namespace {

template <typename T>
void WriteField(Json& json, const char* name, const T& field) {
  json[name] = field;
}
template <typename T>
void WriteField(Json& json, const char* name, const std::optional<T>& field) {
  if (field) json[name] = *field;
}

template <typename T>
void ReadField(const Json& json, const char* name, T& field) {
  if (const auto found = json.find(name); found != json.end()) found->get_to(field);
}
template <typename T>
void ReadField(const Json& json, const char* name, std::optional<T>& field) {
  if (const auto found = json.find(name); found != json.end()) field = found->get<T>();
}

}  // namespace

// The fields' names and the enumerations' numbers are stored: renaming one changes the format.
#define STELE_WRITE_FIELD(field) WriteField(json, #field, record.field);
#define STELE_READ_FIELD(field) ReadField(json, #field, record.field);
#define STELE_FIELDS(Type, ...)                                               \
  void to_json(Json& json, const Type& record) {                              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STELE_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                           \
  void from_json(const Json& json, Type& record) {                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STELE_READ_FIELD, __VA_ARGS__))  \
  }
#define STELE_RECORD(Type, ...)                   \
  STELE_FIELDS(Type, __VA_ARGS__)                 \
  template std::string EncodeRecord(const Type&); \
  template Type DecodeRecord(const std::string&);

constexpr char kRecordFormat = 1;

template <typename Record>
std::string EncodeRecord(const Record& record) {
  std::string bytes(1, kRecordFormat);
  Json::to_cbor(Json(record), bytes);
  return bytes;
}

template <typename Record>
Record DecodeRecord(const std::string& bytes) {
  if (!bytes.starts_with(kRecordFormat)) {
    Fail(ErrorCode::kUnsupported,
         "a catalog record has format {}, and this release reads format {}; upgrade Stele",
         int{static_cast<uint8_t>(bytes[0])}, int{kRecordFormat});
  }
  try {
    return Json::from_cbor(bytes.begin() + 1, bytes.end()).get<Record>();
  } catch (const Json::exception& problem) {
    Fail(ErrorCode::kCorruption, "the catalog is damaged: {}; restore the database from a copy",
         problem.what());
  }
}

STELE_FIELDS(DataType, id, precision, scale, length)
STELE_FIELDS(ColumnSchema, id, name, type, nullable, default_kind, default_value, comment,
             aggregation, backfill_value, auto_increment_start, generated_as,
             on_update_current_timestamp, hidden)
STELE_FIELDS(Partitioning, kind, columns, automatic, unit, step, doris_names)
STELE_FIELDS(TableSchema, columns, model, key, bucket_columns, buckets, sequence_column, comment,
             properties, order_by, partitioning)
STELE_FIELDS(ViewDefinition, query, default_database, column_names, comment)
STELE_FIELDS(PartitionBounds, lower, upper, values)
STELE_FIELDS(FileRecord, name, bytes, rows, tombstones)
STELE_FIELDS(DeleteLayerRecord, file, first_version, last_version)

STELE_RECORD(CountersRecord, next_id, segments_retired_at)
STELE_RECORD(AutoIncrementRecord, next)
STELE_RECORD(DatabaseRecord, version)
STELE_RECORD(NameRecord, table_id, view)
STELE_RECORD(TableRecord, schema, schema_version, next_column_id)
STELE_RECORD(TableStateRecord, version, stamp, rows_live, partitions, tablets)
STELE_RECORD(PartitionRecord, id, name, buckets, first_tablet_id, created_version, data_version,
             rows_live, temporary, bounds)
STELE_RECORD(PartitionIndexRecord, partition_id)
STELE_RECORD(TabletRecord, version, deletes)
STELE_RECORD(RowsetRecord, first_version, last_version, created_micros, overlapping, segments)
STELE_RECORD(StoredLabelRecord, fingerprint, version, expires_micros)
STELE_RECORD(ExpiryRecord, label_key)
STELE_RECORD(RetiredRecord, version, table_id, files)

STELE_FIELDS(BackupRecord, number, version, created_micros)
STELE_RECORD(BackupListRecord, backups)
STELE_RECORD(HistoryRecord, ttl_seconds, points, newest_point, expired_point, bytes_live,
             bytes_kept, reverted_at, forgotten_at)
STELE_RECORD(RestorePointRecord, point, version, created_micros, cause, rows_live, bytes_kept)
STELE_RECORD(KeptFileRecord, file, point, is_live)
STELE_RECORD(DroppedRecord, version, table_id, database, table, view_names, views)

}  // namespace stele
