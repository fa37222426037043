#include "libexec/plan/binder/bind_partitions.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "libexec/plan/binder/schema_names.h"
#include "libexec/sql/place.h"
#include "libstore/base/names.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/periods.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using Form = ast::PartitionItem::Form;
using ValueKind = ast::PartitionValue::Kind;

// They are about a cluster's machines and disks.
constexpr std::string_view kIgnoredProperties[] = {
    "in_memory",
    "replication_allocation",
    "replication_num",
    "storage_cooldown_time",
    "storage_cooldown_ttl",
    "storage_medium",
};

PeriodUnit BindUnit(const StatementText& text, const ast::Identifier& unit) {
  if (const std::optional<PeriodUnit> known = ParsePeriodUnit(unit.text)) return *known;
  FailAt(text, unit.offset, ErrorCode::kInvalid,
         fmt::format("unknown unit {}; use second, minute, hour, day, week, month, quarter or year",
                     QuoteForMessage(unit.text)));
}

class ItemBinder {
 public:
  ItemBinder(const StatementText& text, const TableSchema& schema, const ast::PartitionItem& item,
             PartitionDefinition common, std::vector<PartitionDefinition>& out)
      : text_(text),
        schema_(schema),
        types_(PartitionTypes(schema)),
        item_(item),
        common_(std::move(common)),
        out_(out) {}

  void Run() {
    const bool is_list = schema_.partitioning.kind == Partitioning::Kind::kList;
    if (is_list != (item_.form == Form::kList)) {
      FailHere(item_.name.offset,
               is_list ? "the table is partitioned by LIST, so a partition needs VALUES IN"
                       : "the table is partitioned by RANGE, so a partition needs VALUES LESS THAN "
                         "or VALUES [lower, upper)");
    }
    if (item_.form == Form::kList) {
      PartitionBounds bounds;
      for (const ast::PartitionTuple& tuple : item_.tuples) bounds.values.push_back(ListKey(tuple));
      Add(item_.name.text, std::move(bounds));
    } else if (item_.form == Form::kLessThan) {
      Add(item_.name.text, {"", RangeBound(item_.tuples[0])}).less_than = true;
    } else if (item_.form == Form::kFixedRange) {
      Add(item_.name.text, {RangeBound(item_.tuples[0]), RangeBound(item_.tuples[1])});
    } else {
      AddBatch();
    }
  }

 private:
  [[noreturn]] void FailHere(size_t offset, std::string_view message) const {
    FailAt(text_, offset, ErrorCode::kInvalid, message);
  }

  [[noreturn]] void FailTupleSize(const ast::PartitionTuple& tuple) const {
    FailHere(tuple[0].offset, fmt::format("the table is partitioned by {} column(s), not {}",
                                          types_.size(), tuple.size()));
  }

  Value Literal(const ast::PartitionValue& value, size_t column) const {
    if (value.kind != ValueKind::kLiteral) {
      FailHere(value.offset,
               value.kind == ValueKind::kNull
                   ? "a range cannot start or end at NULL; NULL goes to the partition "
                     "that holds the type's smallest value"
                   : "MAXVALUE can only end the range of one partition");
    }
    if (std::optional<Value> parsed = ParseValue(value.text, types_[column])) return *parsed;
    FailHere(
        value.offset,
        fmt::format("{} is not a value of partition column {}, which is {}",
                    QuoteForMessage(value.text),
                    QuoteForMessage(schema_.columns[schema_.partitioning.columns[column]].name),
                    ToString(types_[column])));
  }

  std::string ListKey(const ast::PartitionTuple& tuple) const {
    if (tuple.size() != types_.size()) FailTupleSize(tuple);
    std::string key;
    for (size_t i = 0; i < tuple.size(); ++i) {
      AppendKeyValue(tuple[i].kind == ValueKind::kNull ? Value() : Literal(tuple[i], i), key);
    }
    return key;
  }

  std::string RangeBound(const ast::PartitionTuple& tuple) const {
    if (tuple.size() > types_.size()) FailTupleSize(tuple);
    DecodedKey bound;
    for (size_t i = 0; i < tuple.size(); ++i) {
      if (tuple[i].kind == ValueKind::kMaxValue) {
        bound.ends_with_max = true;
      } else if (Value value = Literal(tuple[i], i); !bound.ends_with_max) {
        bound.values.push_back(std::move(value));
      }
    }
    return MakeRangeBound(std::move(bound), types_);
  }

  PartitionDefinition& Add(std::string name, PartitionBounds bounds) {
    PartitionDefinition& definition = out_.emplace_back(common_);
    definition.name = std::move(name);
    definition.bounds = std::move(bounds);
    return definition;
  }

  void AddBatch() {
    const size_t offset = item_.name.offset;
    if (types_.size() != 1) FailHere(offset, "a batch of partitions needs one partition column");
    for (const ast::PartitionTuple& tuple : item_.tuples) {
      if (tuple.size() != 1) FailTupleSize(tuple);
    }
    const Value start = Literal(item_.tuples[0][0], 0);
    const Value end = Literal(item_.tuples[1][0], 0);
    if (!(start < end)) FailHere(offset, "a batch of partitions must end above its start");
    if (item_.step == 0) FailHere(offset, "a batch of partitions needs a step of 1 or more");
    if (types_[0].is_temporal() != item_.unit.has_value()) {
      FailHere(offset, item_.unit
                           ? "the step of an integer column has no unit"
                           : "the step of a DATE or DATETIME column needs a unit, such as DAY");
    }
    if (item_.unit) {
      AddPeriodBatch(InstantOf(start, types_[0]), InstantOf(end, types_[0]));
    } else {
      AddIntegerBatch(start.integer(), end.integer());
    }
  }

  void AddPeriodBatch(int64_t start, int64_t end) {
    const DataType type = types_[0];
    const PeriodUnit unit = BindUnit(text_, *item_.unit);
    if (type.id == TypeId::kDate && unit < PeriodUnit::kDay) {
      FailHere(item_.unit->offset, "the step of a DATE column is a day or longer");
    }
    // Any step this long reaches the end of time.
    const auto step = static_cast<int64_t>(std::min(item_.step, uint64_t{1} << 40));
    for (int64_t lower = start, count = 1; lower < end; ++count) {
      const int64_t upper = std::min(end, AddPeriods(start, unit, count * step));
      AddToBatch(PeriodLabel(lower, unit), {BoundAt(lower, type), BoundAt(upper, type)});
      lower = upper;
    }
  }

  void AddIntegerBatch(Int128 start, Int128 end) {
    const auto bound = [&](Int128 at) { return MakeRangeBound({{Value::Integer(at)}}, types_); };
    const auto text = [&](Int128 at) { return ToText(Value::Integer(at), types_[0]); };
    for (Int128 lower = start; lower < end;) {
      const UInt128 left = static_cast<UInt128>(end) - static_cast<UInt128>(lower);
      const Int128 upper = left <= item_.step ? end : lower + item_.step;
      std::string label = text(lower);
      if (item_.form == Form::kFromTo) label += fmt::format("_{}", text(upper));
      std::ranges::replace(label, '-', '_');
      AddToBatch(label, {bound(lower), bound(upper)});
      lower = upper;
    }
  }

  void AddToBatch(const std::string& label, PartitionBounds bounds) {
    if (++batch_size_ > kMaxNewPartitions) {
      FailAt(
          text_, item_.name.offset, ErrorCode::kLimitExceeded,
          fmt::format("a batch has at most {} partitions; take a longer step, or several batches",
                      kMaxNewPartitions));
    }
    Add(fmt::format("{}{}{}", common_.temporary ? "tp" : "p",
                    item_.form == Form::kFromTo ? "_" : "", label),
        std::move(bounds));
  }

  const StatementText& text_;
  const TableSchema& schema_;
  const std::vector<DataType> types_;
  const ast::PartitionItem& item_;
  const PartitionDefinition common_;
  std::vector<PartitionDefinition>& out_;
  size_t batch_size_ = 0;
};

}  // namespace

Partitioning BindPartitioning(const StatementText& text, const ast::PartitionBy& syntax,
                              const TableSchema& schema) {
  Partitioning partitioning{
      .kind = syntax.is_list ? Partitioning::Kind::kList : Partitioning::Kind::kRange,
      .columns = FindColumns(text, schema, syntax.columns),
      .automatic = syntax.automatic,
      .doris_names = syntax.automatic && syntax.is_doris};
  if (!syntax.unit) return partitioning;
  if (syntax.is_list) {
    FailAt(text, syntax.offset, ErrorCode::kInvalid,
           "LIST takes columns; partition by a function with RANGE");
  }
  if (syntax.step == 0 || syntax.step > std::numeric_limits<int32_t>::max()) {
    FailAt(text, syntax.unit->offset, ErrorCode::kInvalid,
           fmt::format("a time slice has 1 to {} units", std::numeric_limits<int32_t>::max()));
  }
  partitioning.unit = BindUnit(text, *syntax.unit);
  partitioning.step = static_cast<uint32_t>(syntax.step);
  return partitioning;
}

std::vector<PartitionDefinition> BindPartitions(const StatementText& text,
                                                const std::vector<ast::PartitionItem>& items,
                                                const TableSchema& schema, bool temporary,
                                                std::vector<std::string>& warnings) {
  std::vector<PartitionDefinition> definitions;
  for (const ast::PartitionItem& item : items) {
    const PartitionDefinition common{.name = {},
                                     .buckets = BindPartitionOptions(text, item, schema, warnings),
                                     .temporary = temporary,
                                     .if_not_exists = item.if_not_exists};
    ItemBinder(text, schema, item, common, definitions).Run();
    if (definitions.size() > kMaxPartitions) {
      FailAt(text, item.name.offset, ErrorCode::kLimitExceeded,
             fmt::format("a table has at most {} partitions", kMaxPartitions));
    }
  }
  return definitions;
}

uint32_t BindPartitionOptions(const StatementText& text, const ast::PartitionItem& item,
                              const TableSchema& schema, std::vector<std::string>& warnings) {
  for (const ast::Property& property : item.properties) {
    const std::string name = ToLower(property.name.text);
    if (std::ranges::count(kIgnoredProperties, name) != 0) continue;
    if (name == "mutable") {
      if (EqualsIgnoreCase(property.value, "true")) continue;
      FailAt(text, property.name.offset, ErrorCode::kUnsupported,
             "a partition that is not mutable is not supported; remove the property");
    }
    const std::string warning = fmt::format("unknown partition property {} has no effect",
                                            QuoteForMessage(property.name.text));
    if (warnings.empty() || warnings.back() != warning) warnings.push_back(warning);
  }
  if (item.distribution &&
      FindColumns(text, schema, item.distribution->hash_columns) != schema.bucket_columns) {
    FailAt(text, item.distribution->offset, ErrorCode::kInvalid,
           "a partition is distributed as its table is; only the number of buckets may differ");
  }
  if (item.buckets && (*item.buckets == 0 || *item.buckets > kMaxBuckets)) {
    FailAt(text, item.distribution ? item.distribution->offset : item.name.offset,
           ErrorCode::kInvalid,
           fmt::format("a partition has 1 to {} buckets, not {}", kMaxBuckets, *item.buckets));
  }
  return static_cast<uint32_t>(item.buckets.value_or(0));
}

}  // namespace stele
