#include "libstore/table/write_targets.h"

#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/partition_index.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/partition_rules.h"
#include "libstore/catalog/retention.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

void CopyPartitions(const CatalogState& from, uint64_t table_id, CatalogEdit& to) {
  for (const KeyRange& range : {PartitionRecord::Of(table_id), PartitionIndexRecord::Of(table_id),
                                KeyRange::WithPrefix(TableStateRecord::Key(table_id)),
                                KeyRange::WithPrefix(CountersRecord::Key())}) {
    for (auto& [key, value] : from.Scan(range, CatalogState::kAll)) to.Put(key, std::move(value));
  }
}

// day = '2024-01-01', city = NULL
std::string DescribeKey(const TableSchema& schema, const std::string& key) {
  const std::vector<Value> values = DecodePartitionKey(key).values;
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    const ColumnSchema& column = schema.columns[schema.partitioning.columns[i]];
    const std::string value = ToText(values[i], column.type);
    const bool is_bare = values[i].is_null() || column.type.is_integer();
    text += fmt::format("{}{} = {}", i == 0 ? "" : ", ", column.name,
                        is_bare ? value : QuoteForMessage(value));
  }
  return text;
}

}  // namespace

WriteTargets::WriteTargets(const CatalogState* base, const CatalogState& draft, uint64_t table_id,
                           const TableName& name, const TableSchema& schema,
                           const WriteOptions& options, int64_t now_micros)
    : table_id_(table_id),
      name_(name),
      schema_(schema),
      options_(options),
      now_micros_(now_micros),
      planned_(base != nullptr ? *base : *nothing_) {
  if (base == nullptr) CopyPartitions(draft, table_id, planned_);
  first_new_id_ = GetRecord<CountersRecord>(planned_, CountersRecord::Key()).next_id;
  if (options.temporary_partitions) RequirePartitioned(schema);
  for (const std::string& partition : options.partitions) {
    named_.push_back(GetPartition(planned_, table_id, partition, options.temporary_partitions));
    named_ids_.insert(named_.back().id);
  }
}

PartitionRecord WriteTargets::Resolve(const std::string& key) {
  const Partitioning::Kind kind = schema_.partitioning.kind;
  if (kind == Partitioning::Kind::kNone) return OnlyPartition(planned_, table_id_);
  std::optional<PartitionRecord> holder =
      PartitionIndex(planned_, table_id_, kind, options_.temporary_partitions).Holding(key);
  if (!named_.empty() && !(holder && named_ids_.contains(holder->id))) {
    FailNoPartition(key, holder ? fmt::format("it belongs in partition {}, which the write does "
                                              "not name",
                                              QuoteForMessage(holder->name))
                                : "it is outside the partitions that the write names");
  }
  if (!holder && !options_.temporary_partitions) holder = Add(key);
  if (holder) return std::move(*holder);
  FailNoPartition(key, fmt::format("no {}partition's {} holds it; add one with ALTER TABLE",
                                   options_.temporary_partitions ? "temporary " : "",
                                   kind == Partitioning::Kind::kList ? "list" : "range"));
}

std::optional<PartitionRecord> WriteTargets::Add(const std::string& key) {
  if (!std::exchange(has_due_partitions_, true)) {
    AddDuePartitions(planned_, table_id_, schema_, now_micros_);
    const PartitionIndex index(planned_, table_id_, schema_.partitioning.kind);
    if (std::optional<PartitionRecord> due = index.Holding(key)) return due;
  }
  if (!schema_.partitioning.automatic) return std::nullopt;
  if (++added_ > kMaxNewPartitions) {
    Fail(ErrorCode::kLimitExceeded,
         "a write adds at most {} partitions to table {}, and the row with {} needs one more; "
         "check the partition column's values, or split the write",
         kMaxNewPartitions, QuoteForMessage(name_.ToString()), DescribeKey(schema_, key));
  }
  return AddAutomaticPartition(planned_, table_id_, schema_, key);
}

std::optional<PartitionRecord> WriteTargets::FindIn(const CatalogState& state, uint64_t table_id,
                                                    const PartitionRecord& target) const {
  std::optional<PartitionRecord> found = FindCounterpart(state, table_id, target);
  if (found ? found->buckets != target.buckets : !IsNew(target)) FailChanged(target);
  return found;
}

PartitionRecord WriteTargets::PlaceIn(CatalogEdit& edit, uint64_t table_id,
                                      const PartitionRecord& target) const {
  if (std::optional<PartitionRecord> found = FindIn(edit, table_id, target)) return *found;
  if (PartitionIndex(edit, table_id, schema_.partitioning.kind).Overlapping(target.bounds)) {
    FailChanged(target);
  }
  return AddGeneratedPartition(edit, table_id, target);
}

void WriteTargets::EmptyAll(CatalogEdit& edit, uint64_t table_id) const {
  if (named_.empty()) {
    TruncatePartitions(edit, table_id, {}, options_.temporary_partitions);
    return;
  }
  std::vector<PartitionRecord> partitions;
  for (const PartitionRecord& named : named_) partitions.push_back(PlaceIn(edit, table_id, named));
  EmptyPartitions(edit, table_id, partitions);
}

void WriteTargets::FailChanged(const PartitionRecord& target) const {
  Fail(ErrorCode::kConflict,
       "another writer dropped, emptied or replaced partition {} of table {} meanwhile; try again",
       QuoteForMessage(target.name), QuoteForMessage(name_.ToString()));
}

void WriteTargets::FailNoPartition(const std::string& key, const std::string& reason) const {
  Fail(ErrorCode::kBadInput, "table {} has no partition for the row with {}: {}",
       QuoteForMessage(name_.ToString()), DescribeKey(schema_, key), reason);
}

}  // namespace stele
