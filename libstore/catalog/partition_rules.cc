#include "libstore/catalog/partition_rules.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/periods.h"
#include "libstore/catalog/retention.h"
#include "libstore/column/hashing.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using Kind = Partitioning::Kind;

constexpr size_t kMaxGeneratedNameBytes = 50;

void ValidatePartitionColumn(const TableSchema& schema, size_t position) {
  const ColumnSchema& column = schema.columns[position];
  const DataType type = column.type;
  const std::string name = QuoteForMessage(column.name);
  if (!type.is_integer() && !type.is_temporal()) {
    if (schema.partitioning.kind == Kind::kRange) {
      Fail(ErrorCode::kInvalid,
           "partition column {} is {}; RANGE takes integer, DATE and DATETIME columns", name,
           ToString(type));
    }
    if (!type.is_text() && type.id != TypeId::kBoolean) {
      Fail(
          ErrorCode::kInvalid,
          "partition column {} is {}; LIST takes integer, BOOLEAN, DATE, DATETIME and text columns",
          name, ToString(type));
    }
  }
  if (schema.is_keyed() && std::ranges::count(schema.key, position) == 0) {
    Fail(ErrorCode::kInvalid,
         "partition column {} must be a key column, so that equal keys meet in one partition",
         name);
  }
}

void ValidateAutomaticRange(const TableSchema& schema) {
  const Partitioning& partitioning = schema.partitioning;
  const ColumnSchema& column = schema.columns[partitioning.columns[0]];
  if (partitioning.columns.size() != 1 || !column.type.is_temporal() ||
      partitioning.unit == PeriodUnit::kNone || partitioning.step == 0) {
    Fail(ErrorCode::kInvalid,
         "automatic RANGE partitions need date_trunc or time_slice of one DATE or DATETIME column");
  }
  if (column.type.id == TypeId::kDate && partitioning.unit < PeriodUnit::kDay) {
    Fail(ErrorCode::kInvalid, "column {} is a DATE, so it cannot be partitioned by the {}",
         QuoteForMessage(column.name), ToLower(PeriodUnitName(partitioning.unit)));
  }
}

void RequireFreeName(const CatalogState& state, uint64_t table_id, const std::string& name) {
  ValidateName("partition", name);
  if (const std::optional<PartitionRecord> owner = FindPartition(state, table_id, name)) {
    Fail(ErrorCode::kAlreadyExists, "{}partition {} already exists",
         owner->temporary ? "temporary " : "", QuoteForMessage(owner->name));
  }
}

void RequireFreeBounds(const CatalogState& state, uint64_t table_id, const TableSchema& schema,
                       const PartitionRecord& partition) {
  const PartitionIndex index(state, table_id, schema.partitioning.kind, partition.temporary);
  const std::optional<PartitionRecord> other = index.Overlapping(partition.bounds);
  if (!other) return;
  const std::vector<DataType> types = PartitionTypes(schema);
  if (schema.partitioning.kind == Kind::kRange) {
    Fail(ErrorCode::kInvalid, "partition {} {} overlaps partition {} {}; ranges must not overlap",
         QuoteForMessage(partition.name), BoundsSql(partition.bounds, types),
         QuoteForMessage(other->name), BoundsSql(other->bounds, types));
  }
  const auto shared = std::ranges::find_if(partition.bounds.values, [&](const std::string& key) {
    return std::ranges::binary_search(other->bounds.values, key);
  });
  Fail(ErrorCode::kInvalid, "partitions {} and {} both list {}; a value belongs to one partition",
       QuoteForMessage(partition.name), QuoteForMessage(other->name), KeySql(*shared, types));
}

void NormalizeBounds(const TableSchema& schema, PartitionRecord& partition) {
  PartitionBounds& bounds = partition.bounds;
  const std::string name = QuoteForMessage(partition.name);
  const bool is_list = schema.partitioning.kind == Kind::kList;
  if (is_list == bounds.values.empty()) {
    Fail(ErrorCode::kInvalid, "partition {} needs {}, as the table is partitioned by {}", name,
         is_list ? "VALUES IN" : "a range", is_list ? "LIST" : "RANGE");
  }
  if (!is_list && bounds.lower >= bounds.upper) {
    Fail(ErrorCode::kInvalid,
         "partition {} {} is empty; its upper bound must be above its lower bound", name,
         BoundsSql(bounds, PartitionTypes(schema)));
  }
  std::ranges::sort(bounds.values);
  if (const auto twice = std::ranges::adjacent_find(bounds.values); twice != bounds.values.end()) {
    Fail(ErrorCode::kInvalid, "partition {} lists {} twice", name,
         KeySql(*twice, PartitionTypes(schema)));
  }
}

PartitionRecord CreateWithinLimits(CatalogEdit& edit, uint64_t table_id, PartitionRecord like) {
  if (like.buckets == 0 || like.buckets > kMaxBuckets) {
    Fail(ErrorCode::kInvalid, "a partition has 1 to {} buckets, not {}", kMaxBuckets, like.buckets);
  }
  for (const std::string& key : like.bounds.values) {
    if (key.size() <= kMaxPartitionKeyBytes) continue;
    Fail(ErrorCode::kLimitExceeded,
         "a value of partition {} takes {} bytes, and the limit is {}; partition on shorter values",
         QuoteForMessage(like.name), key.size(), kMaxPartitionKeyBytes);
  }
  const auto table = GetRecord<TableStateRecord>(edit, TableStateRecord::Key(table_id));
  if (!like.temporary && table.partitions >= kMaxPartitions) {
    Fail(ErrorCode::kLimitExceeded, "a table has at most {} partitions; drop some, or widen them",
         kMaxPartitions);
  }
  return CreatePartition(edit, table_id, std::move(like));
}

// The keys that the partitions hold, in a form that does not depend on how they divide them.
std::vector<std::string> Coverage(const std::vector<PartitionRecord>& partitions) {
  std::set<std::string> edges;
  const auto toggle = [&](const std::string& key) {
    if (!edges.insert(key).second) edges.erase(key);
  };
  for (const PartitionRecord& partition : partitions) {
    edges.insert(partition.bounds.values.begin(), partition.bounds.values.end());
    toggle(partition.bounds.lower);
    toggle(partition.bounds.upper);
  }
  return {edges.begin(), edges.end()};
}

std::vector<PartitionRecord> GetEachOnce(const CatalogState& state, uint64_t table_id,
                                         const std::vector<std::string>& names, bool temporary) {
  std::vector<PartitionRecord> partitions;
  std::set<uint64_t> ids;
  for (const std::string& name : names) {
    partitions.push_back(GetPartition(state, table_id, name, temporary));
    if (ids.insert(partitions.back().id).second) continue;
    Fail(ErrorCode::kInvalid, "partition {} is listed twice", QuoteForMessage(name));
  }
  return partitions;
}

// Keeps letters and digits, and spells other bytes in hexadecimal.
std::string NamePart(const Value& value, DataType type) {
  if (value.is_null()) return "X";
  const std::string text = ToText(value, type).substr(0, kMaxGeneratedNameBytes);
  std::string part;
  for (const char c : text) {
    if ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      part += c;
    } else if (type.is_integer()) {
      part += '_';
    } else if (type.is_text()) {
      part += fmt::format("{:02x}", static_cast<uint8_t>(c));
    }
  }
  return part;
}

std::string ListPartitionName(const TableSchema& schema, const std::string& key) {
  const bool is_doris = schema.partitioning.doris_names;
  const std::vector<DataType> types = PartitionTypes(schema);
  const std::vector<Value> values = DecodePartitionKey(key).values;
  std::string name = "p";
  for (size_t i = 0; i < values.size(); ++i) {
    if (i != 0 && !is_doris) name += '_';
    name += NamePart(values[i], types[i]);
    if (is_doris && values[i].is_text()) name += std::to_string(values[i].text().size());
  }
  return name;
}

}  // namespace

void ValidatePartitioning(const TableSchema& schema) {
  const Partitioning& partitioning = schema.partitioning;
  if (partitioning.kind != Kind::kNone) {
    if (partitioning.columns.empty() || partitioning.columns.size() > kMaxPartitionColumns) {
      Fail(ErrorCode::kInvalid, "a table is partitioned by 1 to {} columns, not {}",
           kMaxPartitionColumns, partitioning.columns.size());
    }
    for (const size_t position : partitioning.columns) ValidatePartitionColumn(schema, position);
    if (partitioning.automatic && partitioning.kind == Kind::kRange) ValidateAutomaticRange(schema);
  }
  RetentionOf(schema);
}

void RequirePartitioned(const TableSchema& schema) {
  if (schema.partitioning.kind != Kind::kNone) return;
  Fail(ErrorCode::kInvalid,
       "the table is not partitioned, so its one partition stays as it is; create a table with "
       "PARTITION BY and copy the rows");
}

TableSchema PartitionedSchema(const CatalogState& state, uint64_t table_id) {
  TableSchema schema = GetRecord<TableRecord>(state, TableRecord::Key(table_id)).schema;
  RequirePartitioned(schema);
  return schema;
}

void AddPartitions(CatalogEdit& edit, uint64_t table_id,
                   std::span<const PartitionDefinition> definitions) {
  const TableSchema schema = PartitionedSchema(edit, table_id);
  const Kind kind = schema.partitioning.kind;
  // The upper bounds of the normal and the temporary partitions.
  std::set<std::string> uppers[2] = {{""}, {""}};
  if (std::ranges::any_of(definitions, &PartitionDefinition::less_than)) {
    for (const bool temporary : {false, true}) {
      for (auto& entry : PartitionIndex(edit, table_id, kind, temporary).Entries()) {
        uppers[temporary].insert(std::move(entry.key));
      }
    }
  }
  for (const PartitionDefinition& definition : definitions) {
    ThrowIfCancelled();
    if (definition.if_not_exists && FindPartition(edit, table_id, definition.name)) continue;
    RequireFreeName(edit, table_id, definition.name);
    PartitionRecord partition{
        .name = definition.name,
        .buckets = definition.buckets != 0 ? definition.buckets : schema.buckets,
        .temporary = definition.temporary,
        .bounds = definition.bounds};
    std::set<std::string>& known = uppers[definition.temporary];
    if (definition.less_than && !partition.bounds.upper.empty()) {
      partition.bounds.lower = *std::prev(known.lower_bound(partition.bounds.upper));
    }
    known.insert(partition.bounds.upper);
    NormalizeBounds(schema, partition);
    RequireFreeBounds(edit, table_id, schema, partition);
    CreateWithinLimits(edit, table_id, std::move(partition));
  }
}

void RenamePartition(CatalogEdit& edit, uint64_t table_id, const std::string& name,
                     const std::string& new_name) {
  PartitionedSchema(edit, table_id);
  const std::optional<PartitionRecord> found = FindPartition(edit, table_id, name);
  PartitionRecord partition = found ? *found : GetPartition(edit, table_id, name);
  if (!EqualsIgnoreCase(name, new_name)) RequireFreeName(edit, table_id, new_name);
  partition.name = new_name;
  UpdatePartition(edit, table_id, partition);
}

void ReplacePartitions(CatalogEdit& edit, uint64_t table_id,
                       const PartitionReplacement& replacement) {
  const TableSchema schema = PartitionedSchema(edit, table_id);
  const auto outgoing = GetEachOnce(edit, table_id, replacement.partitions, false);
  auto incoming = GetEachOnce(edit, table_id, replacement.temporary_partitions, true);
  if (replacement.strict_range && Coverage(outgoing) != Coverage(incoming)) {
    Fail(ErrorCode::kInvalid,
         "the temporary partitions do not cover the same {} as the partitions that they replace; "
         "set the property strict_range to false to allow that",
         schema.partitioning.kind == Kind::kList ? "values" : "ranges");
  }
  DropPartitions(edit, table_id, outgoing);
  const bool keeps_names = !replacement.use_temporary_names && outgoing.size() == incoming.size();
  for (size_t i = 0; i < incoming.size(); ++i) {
    PartitionRecord& partition = incoming[i];
    partition.temporary = false;
    RequireFreeBounds(edit, table_id, schema, partition);
    if (keeps_names) partition.name = outgoing[i].name;
    partition.data_version = edit.version();
    UpdatePartition(edit, table_id, partition);
  }
}

PartitionRecord AddGeneratedPartition(CatalogEdit& edit, uint64_t table_id, PartitionRecord like) {
  constexpr size_t kSuffixBytes = 9;
  const std::string stem = like.name.substr(0, kMaxGeneratedNameBytes - kSuffixBytes);
  const std::string& key = like.bounds.values.empty() ? like.bounds.upper : like.bounds.values[0];
  uint64_t hash = HashValue(StringRef(key));
  while (like.name.size() > kMaxGeneratedNameBytes || FindPartition(edit, table_id, like.name)) {
    like.name = fmt::format("{}_{:08x}", stem, static_cast<uint32_t>(hash++));
  }
  return CreateWithinLimits(edit, table_id, std::move(like));
}

PartitionRecord AddAutomaticPartition(CatalogEdit& edit, uint64_t table_id,
                                      const TableSchema& schema, const std::string& key) {
  const Partitioning& partitioning = schema.partitioning;
  if (partitioning.kind == Kind::kList) {
    return AddGeneratedPartition(edit, table_id,
                                 {.name = ListPartitionName(schema, key),
                                  .buckets = schema.buckets,
                                  .bounds = {.values = {key}}});
  }
  const DataType type = PartitionTypes(schema)[0];
  const Period period = PeriodAround(InstantOf(DecodePartitionKey(key).values[0], type),
                                     partitioning.unit, partitioning.step);
  PartitionBounds bounds{BoundAt(period.start, type), BoundAt(period.end, type)};
  const PartitionIndex index(edit, table_id, Kind::kRange);
  while (const std::optional<PartitionRecord> other = index.Overlapping(bounds)) {
    if (other->bounds.upper <= key) {
      bounds.lower = other->bounds.upper;
    } else {
      bounds.upper = other->bounds.lower;
    }
  }
  const PeriodUnit precision = partitioning.doris_names ? PeriodUnit::kSecond : partitioning.unit;
  return AddGeneratedPartition(edit, table_id,
                               {.name = fmt::format("p{}", PeriodLabel(period.start, precision)),
                                .buckets = schema.buckets,
                                .bounds = std::move(bounds)});
}

}  // namespace stele
