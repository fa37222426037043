#include "libstore/table/table_partitions.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/partition_key.h"
#include "libstore/catalog/retention.h"
#include "libstore/table/database.h"
#include "libstore/table/partition_pruning.h"
#include "libstore/table/positioned_table.h"
#include "libstore/table/stored_transaction.h"

namespace stele {
namespace {

bool IsPartitioned(const TableSnapshot& table) {
  return table.schema().partitioning.kind != Partitioning::Kind::kNone;
}

std::shared_ptr<const TableSnapshot> Restrict(std::shared_ptr<const TableSnapshot> table,
                                              std::vector<PartitionRecord> partitions) {
  auto positioned = std::dynamic_pointer_cast<const PositionedTable>(table);
  auto restricted = std::make_shared<StoredTable>(std::move(table), std::move(partitions));
  if (positioned == nullptr) return restricted;
  return std::make_shared<PositionedTable>(std::move(restricted), std::move(positioned));
}

// Tries `change` first, so that one which fails half way leaves the transaction as it was.
void ChangeTable(Transaction& transaction, const TableName& table,
                 std::function<void(CatalogEdit&, uint64_t)> change) {
  CatalogTransaction& own = CatalogTransaction::From(transaction);
  own.Change({table}, [table, draft = &own.draft(), change = std::move(change)](CatalogEdit& edit) {
    const uint64_t id = GetTableId(edit, table);
    if (&edit == draft) {
      CatalogEdit trial(*draft);
      change(trial, id);
    }
    change(edit, id);
  });
}

}  // namespace

std::vector<PartitionRecord> PartitionsOf(const TableSnapshot& table, bool temporary) {
  const StoredTable& stored = StoredTable::From(table);
  if (!temporary) return stored.partitions();
  std::vector<PartitionRecord> partitions = ListPartitions(stored.state(), stored.id());
  std::erase_if(partitions, [](const PartitionRecord& partition) { return !partition.temporary; });
  return partitions;
}

std::vector<PartitionInfo> DescribePartitions(const TableSnapshot& table, bool temporary) {
  const StoredTable& stored = StoredTable::From(table);
  const std::vector<DataType> types = PartitionTypes(table.schema());
  std::vector<PartitionInfo> described;
  for (const PartitionRecord& partition : PartitionsOf(table, temporary)) {
    ThrowIfCancelled();
    PartitionInfo::Totals totals;
    for (uint32_t bucket = 0; bucket < partition.buckets; ++bucket) {
      const TabletInfo tablet = stored.TabletOf(partition, bucket).Describe();
      totals += tablet;
      totals.rowsets += tablet.rowsets.size();
      totals.segments += tablet.segments;
    }
    described.push_back(
        {partition, types.empty() ? "" : BoundsSql(partition.bounds, types), totals});
  }
  return described;
}

std::shared_ptr<const TableSnapshot> SelectPartitions(std::shared_ptr<const TableSnapshot> table,
                                                      const std::vector<std::string>& names,
                                                      bool temporary) {
  const StoredTable& stored = StoredTable::From(*table);
  std::vector<PartitionRecord> partitions;
  partitions.reserve(names.size());
  for (const std::string& name : names) {
    partitions.push_back(GetPartition(stored.state(), stored.id(), name, temporary));
  }
  SortPartitions(partitions);
  const auto repeats = std::ranges::unique(partitions, {}, &PartitionRecord::id);
  partitions.erase(repeats.begin(), repeats.end());
  return Restrict(std::move(table), std::move(partitions));
}

std::shared_ptr<const TableSnapshot> PrunePartitions(std::shared_ptr<const TableSnapshot> table,
                                                     const ScanSpec& spec) {
  if (!IsPartitioned(*table)) return table;
  std::vector<PartitionRecord> partitions = CandidatePartitions(StoredTable::From(*table), spec);
  if (partitions.size() == CountPartitions(*table).selected) return table;
  return Restrict(std::move(table), std::move(partitions));
}

PartitionCounts CountPartitions(const TableSnapshot& table) {
  const StoredTable& stored = StoredTable::From(table);
  const uint64_t total = stored.partitions_total();
  return {stored.is_restricted() ? stored.partitions().size() : total, total};
}

bool HaveSamePartitions(const TableSnapshot& a, const TableSnapshot& b) {
  if (&a == &b) return true;
  const auto* const x = dynamic_cast<const StoredTable*>(&a);
  const auto* const y = dynamic_cast<const StoredTable*>(&b);
  return x != nullptr && y != nullptr && &x->state() == &y->state() && x->id() == y->id() &&
         std::ranges::equal(x->partitions(), y->partitions(), {}, &PartitionRecord::id,
                            &PartitionRecord::id);
}

void AddPartitions(Transaction& transaction, const TableName& table,
                   std::vector<PartitionDefinition> definitions) {
  const int64_t now_micros = CatalogTransaction::From(transaction).database().NowMicros();
  ChangeTable(transaction, table,
              [now_micros, definitions = std::move(definitions)](CatalogEdit& edit, uint64_t id) {
                AddPartitions(edit, id, definitions);
                AddDuePartitions(edit, id, PartitionedSchema(edit, id), now_micros);
              });
}

void AddPartitionsLike(Transaction& transaction, const TableName& table,
                       const TableSnapshot& model) {
  if (!IsPartitioned(model)) return;
  std::vector<PartitionDefinition> definitions;
  for (const PartitionRecord& partition : PartitionsOf(model)) {
    definitions.push_back(
        {.name = partition.name, .bounds = partition.bounds, .buckets = partition.buckets});
  }
  AddPartitions(transaction, table, std::move(definitions));
}

void DropPartition(Transaction& transaction, const TableName& table, const std::string& name,
                   bool temporary, bool if_exists) {
  ChangeTable(transaction, table, [=](CatalogEdit& edit, uint64_t id) {
    PartitionedSchema(edit, id);
    const std::optional<PartitionRecord> found = FindPartition(edit, id, name);
    if (if_exists && (!found || found->temporary != temporary)) return;
    const PartitionRecord partition = GetPartition(edit, id, name, temporary);
    DropPartitions(edit, id, {&partition, 1});
  });
}

void RenamePartition(Transaction& transaction, const TableName& table, const std::string& name,
                     const std::string& new_name) {
  ChangeTable(transaction, table,
              [=](CatalogEdit& edit, uint64_t id) { RenamePartition(edit, id, name, new_name); });
}

void ReplacePartitions(Transaction& transaction, const TableName& table,
                       PartitionReplacement replacement) {
  ChangeTable(transaction, table,
              [replacement = std::move(replacement)](CatalogEdit& edit, uint64_t id) {
                ReplacePartitions(edit, id, replacement);
              });
}

bool ApplyRetention(Store& store, const TableName& table) {
  const std::unique_ptr<Transaction> transaction = store.Begin();
  if (!IsPartitioned(*transaction->snapshot()->GetTable(table))) return false;
  CatalogTransaction& own = CatalogTransaction::From(*transaction);
  const int64_t now_micros = own.database().NowMicros();
  const std::string key = TableStateRecord::Key(GetTableId(own.draft(), table));
  const std::optional<std::string> before = own.draft().Get(key);
  ChangeTable(*transaction, table, [=](CatalogEdit& edit, uint64_t id) {
    ApplyRetention(edit, id, GetRecord<TableRecord>(edit, TableRecord::Key(id)).schema, now_micros);
  });
  if (own.draft().Get(key) == before) return false;
  transaction->Commit();
  return true;
}

}  // namespace stele
