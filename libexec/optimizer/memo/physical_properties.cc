#include "libexec/optimizer/memo/physical_properties.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "libexec/plan/plan_host.h"
#include "libstore/base/names.h"
#include "libstore/catalog/colocation.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

uint32_t LeadingCount(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  uint32_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

// From such as "tag.location.a: 2, tag.location.b: 1".
uint32_t AllocatedReplicas(std::string_view text) {
  uint32_t replicas = 0;
  for (size_t colon = 0; (colon = text.find(':', colon)) != text.npos;) {
    replicas += LeadingCount(text.substr(++colon));
  }
  return replicas;
}

}  // namespace

BucketLayout BucketLayout::Of(const TableSnapshot& table) {
  const TableSchema& schema = table.schema();
  const std::vector<PartitionRecord>& partitions = StoredTable::From(table).partitions();
  BucketLayout layout;
  layout.table_id = table.id();
  layout.group = ColocationGroupOf(table.name().database, schema);
  for (const size_t column : schema.bucket_columns) {
    layout.types.push_back(schema.columns[column].type);
  }
  layout.partitions = partitions.size();
  layout.buckets = partitions.empty() ? schema.buckets : partitions[0].buckets;
  layout.first_partition_id = partitions.empty() ? 0 : partitions[0].id;
  for (const PartitionRecord& partition : partitions) {
    if (partition.buckets != layout.buckets) layout.buckets = 0;
  }
  return layout;
}

bool HashAlike(DataType a, DataType b) {
  // 0.0 and -0.0 are equal, and differ in their bytes.
  return (a == b && !a.is_floating()) || (a.is_text() && b.is_text());
}

bool AreColocated(const BucketLayout& a, const BucketLayout& b) {
  if (a.buckets != b.buckets || !std::ranges::equal(a.types, b.types, HashAlike)) return false;
  if (!a.group.empty() && a.group == b.group) return true;
  return a.table_id == b.table_id && a.partitions <= 1 && b.partitions <= 1 &&
         a.first_partition_id == b.first_partition_id;
}

uint32_t ReplicasOf(const TableSchema& schema) {
  for (const auto& [name, value] : schema.properties) {
    if (EqualsIgnoreCase(name, "replication_num")) return LeadingCount(value);
    if (EqualsIgnoreCase(name, "replication_allocation")) return AllocatedReplicas(value);
  }
  return 1;
}

uint32_t ReplicasOf(const TableSnapshot& table) {
  const std::shared_ptr<PlanHost> host = HostOf(table);
  return host != nullptr ? host->ReplicasOf(table) : ReplicasOf(table.schema());
}

bool PhysicalProperties::KeepsTogether(const ColumnSet& columns) const {
  return spread != Spread::kAny &&
         std::ranges::all_of(keys, [&](const ColumnSet& key) { return key.Intersects(columns); });
}

bool PhysicalProperties::IsSortedBy(const std::vector<SortOp::Key>& wanted) const {
  const auto same = [](const SortOp::Key& a, const SortOp::Key& b) {
    return a.column == b.column && a.order.descending == b.order.descending &&
           a.order.nulls_first == b.order.nulls_first;
  };
  return wanted.size() <= order.size() &&
         std::equal(wanted.begin(), wanted.end(), order.begin(), same);
}

bool PhysicalProperties::IsLike(const PhysicalProperties& other) const {
  if (this == &other) return true;
  const auto same_class = [](const ColumnSet& a, const ColumnSet& b) { return a.Intersects(b); };
  return spread == other.spread && std::ranges::equal(keys, other.keys, same_class) &&
         (layout == other.layout || AreColocated(*layout, *other.layout)) &&
         order.size() == other.order.size() && IsSortedBy(other.order);
}

PhysicalProperties PhysicalProperties::Through(
    const std::vector<std::pair<ColumnId, ColumnId>>& copies) const {
  PhysicalProperties kept{spread, {}, layout};
  for (const ColumnSet& key : keys) {
    ColumnSet& renamed = kept.keys.emplace_back();
    for (const auto& [copy, original] : copies) {
      if (key.Contains(original)) renamed.Add(copy);
    }
  }
  if (std::ranges::any_of(kept.keys, &ColumnSet::empty)) kept = {};
  for (const SortOp::Key& key : order) {
    const auto copy = std::ranges::find(copies, key.column, &std::pair<ColumnId, ColumnId>::second);
    if (copy == copies.end()) break;
    kept.order.push_back({copy->first, key.order});
  }
  return kept;
}

}  // namespace stele
