#include "libstore/catalog/retention.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string_view>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/partition_rules.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr int64_t kLeast = std::numeric_limits<int32_t>::min();
constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
constexpr size_t kMaxPrefixBytes = 32;

class Properties {
 public:
  explicit Properties(const TableSchema& schema) {
    for (const auto& [name, value] : schema.properties) values_[ToLower(name)] = value;
  }

  std::optional<std::string> Text(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) return std::nullopt;
    return found->second;
  }

  std::optional<int64_t> Number(const std::string& name, int64_t least, int64_t most) const {
    const std::optional<std::string> text = Text(name);
    if (!text) return std::nullopt;
    const std::optional<Value> value = ParseValue(*text, DataType::BigInt());
    if (value && value->int64() >= least && value->int64() <= most) return value->int64();
    Fail(ErrorCode::kInvalid, "{} is a whole number from {} to {}, not {}", name, least, most,
         QuoteForMessage(*text));
  }

  // -1 switches it off.
  std::optional<uint64_t> Count(const std::string& name) const {
    if (Text(name).value_or("-1") == "-1") return std::nullopt;
    return Number(name, 1, kMost);
  }

  bool Flag(const std::string& name, bool otherwise) const {
    const std::optional<std::string> text = Text(name);
    if (!text) return otherwise;
    if (const auto value = ParseValue(*text, DataType::Boolean())) return value->integer() != 0;
    Fail(ErrorCode::kInvalid, "{} is true or false, not {}", name, QuoteForMessage(*text));
  }

 private:
  std::map<std::string, std::string> values_;
};

void RequireTimeRanges(const TableSchema& schema, std::string_view property) {
  const std::vector<DataType> types = PartitionTypes(schema);
  const bool is_range = schema.partitioning.kind == Partitioning::Kind::kRange;
  if (is_range && types.size() == 1 && types[0].is_temporal()) return;
  Fail(ErrorCode::kInvalid, "{} needs RANGE partitions on one DATE or DATETIME column", property);
}

PeriodUnit DynamicUnit(const std::string& text, DataType type) {
  const PeriodUnit unit = ParsePeriodUnit(text).value_or(PeriodUnit::kNone);
  const bool is_date = type.id == TypeId::kDate;
  if (unit >= (is_date ? PeriodUnit::kDay : PeriodUnit::kHour)) return unit;
  Fail(ErrorCode::kInvalid,
       "dynamic_partition.time_unit is {}DAY, WEEK, MONTH, QUARTER or YEAR for a {} column, not {}",
       is_date ? "" : "HOUR, ", ToString(type), QuoteForMessage(text));
}

std::optional<Retention::Dynamic> DynamicOf(const TableSchema& schema, const Properties& given) {
  const std::optional<std::string> unit = given.Text("dynamic_partition.time_unit");
  const auto end = given.Number("dynamic_partition.end", 0, kMost);
  const auto start = given.Number("dynamic_partition.start", kLeast, 0);
  if (!given.Flag("dynamic_partition.enable", unit || end || start)) return std::nullopt;
  RequireTimeRanges(schema, "dynamic_partition");
  if (!unit || !end) {
    Fail(ErrorCode::kInvalid, "dynamic partitions need the property dynamic_partition.{}",
         unit ? "end" : "time_unit");
  }
  Retention::Dynamic dynamic;
  dynamic.unit = DynamicUnit(*unit, PartitionTypes(schema)[0]);
  if (start && *start != kLeast) dynamic.first_kept = start;
  dynamic.last_created = *end;
  dynamic.prefix = given.Text("dynamic_partition.prefix").value_or("p");
  ValidateName("partition", dynamic.prefix);
  if (dynamic.prefix.size() > kMaxPrefixBytes) {
    Fail(ErrorCode::kInvalid, "dynamic_partition.prefix has at most {} bytes", kMaxPrefixBytes);
  }
  dynamic.buckets = static_cast<uint32_t>(
      given.Number("dynamic_partition.buckets", 1, kMaxBuckets).value_or(schema.buckets));

  const int64_t history =
      given.Number("dynamic_partition.history_partition_num", -1, kMost).value_or(-1);
  // StarRocks has no flag for past partitions, only the number.
  if (given.Flag("dynamic_partition.create_history_partition", history > 0)) {
    dynamic.first_created = std::max(start.value_or(kLeast), history > 0 ? -history : kLeast);
  }
  if (dynamic.last_created - dynamic.first_created >= static_cast<int64_t>(kMaxNewPartitions)) {
    Fail(ErrorCode::kInvalid,
         "dynamic_partition would create over {} partitions; bring its start and end closer",
         kMaxNewPartitions);
  }
  return dynamic;
}

}  // namespace

Retention RetentionOf(const TableSchema& schema) {
  const Properties given(schema);
  Retention retention{given.Count("partition.retention_count"),
                      given.Count("partition_live_number"), DynamicOf(schema, given)};
  if (retention.ended_kept) RequireTimeRanges(schema, "partition.retention_count");
  if (retention.begun_kept) RequireTimeRanges(schema, "partition_live_number");
  return retention;
}

void AddDuePartitions(CatalogEdit& edit, uint64_t table_id, const TableSchema& schema,
                      int64_t now_micros) {
  const Retention retention = RetentionOf(schema);
  if (!retention.dynamic) return;
  const Retention::Dynamic& dynamic = *retention.dynamic;
  const DataType type = PartitionTypes(schema)[0];
  const int64_t current = PeriodAround(now_micros, dynamic.unit).start;
  const auto start_of = [&](int64_t period) { return AddPeriods(current, dynamic.unit, period); };

  // Past partitions that another rule would drop at once are not due.
  int64_t first = dynamic.first_created;
  if (retention.ended_kept) first = std::max(first, -static_cast<int64_t>(*retention.ended_kept));
  if (retention.begun_kept) {
    first = std::max(first, 1 - static_cast<int64_t>(*retention.begun_kept));
  }

  const PartitionIndex index(edit, table_id, Partitioning::Kind::kRange);
  const std::vector<PartitionIndex::Entry> uppers = index.Entries(BoundAt(start_of(first), type));
  for (int64_t period = first; period <= dynamic.last_created; ++period) {
    const PartitionBounds bounds{BoundAt(start_of(period), type),
                                 BoundAt(start_of(period + 1), type)};
    if (std::ranges::binary_search(uppers, bounds.upper, {}, &PartitionIndex::Entry::key) ||
        bounds.lower == bounds.upper || index.Overlapping(bounds)) {
      continue;
    }
    AddGeneratedPartition(edit, table_id,
                          {.name = dynamic.prefix + PeriodLabel(start_of(period), dynamic.unit),
                           .buckets = dynamic.buckets,
                           .bounds = bounds});
  }
}

void ApplyRetention(CatalogEdit& edit, uint64_t table_id, const TableSchema& schema,
                    int64_t now_micros) {
  if (schema.partitioning.kind != Partitioning::Kind::kRange) return;
  AddDuePartitions(edit, table_id, schema, now_micros);
  const Retention retention = RetentionOf(schema);
  const DataType type = PartitionTypes(schema)[0];
  const PartitionIndex index(edit, table_id, Partitioning::Kind::kRange);
  const auto drop_ended = [&](int64_t instant, uint64_t kept) {
    const std::vector<PartitionIndex::Entry> ended =
        index.Entries("", BoundAt(instant, type) + '\0');
    std::vector<PartitionRecord> expired;
    for (size_t i = 0; i + kept < ended.size(); ++i) {
      expired.push_back(index.Read(ended[i].partition_id()));
    }
    DropPartitions(edit, table_id, expired);
  };
  if (retention.ended_kept) drop_ended(now_micros, *retention.ended_kept);
  if (retention.begun_kept) {
    const bool has_current = index.Holding(BoundAt(now_micros, type)).has_value();
    drop_ended(now_micros, *retention.begun_kept - (has_current ? 1 : 0));
  }
  if (retention.dynamic && retention.dynamic->first_kept) {
    const PeriodUnit unit = retention.dynamic->unit;
    const int64_t current = PeriodAround(now_micros, unit).start;
    drop_ended(AddPeriods(current, unit, *retention.dynamic->first_kept), 0);
  }
}

}  // namespace stele
