#include "libexec/cluster/replicas/edit_files.h"

#include <map>
#include <set>

#include "libexec/optimizer/memo/physical_properties.h"
#include "libstore/base/names.h"
#include "libstore/catalog/changelog_records.h"
#include "libstore/catalog/colocation.h"
#include "libstore/catalog/history_records.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr uint32_t kDefaultCopies = 3;

std::vector<const CatalogEdit::Changes::value_type*> ChangesOfKind(const CatalogEdit& edit,
                                                                   char kind) {
  std::vector<const CatalogEdit::Changes::value_type*> found;
  for (auto change = edit.changes().lower_bound({kind});
       change != edit.changes().end() && change->first[0] == kind; ++change) {
    found.push_back(&*change);
  }
  return found;
}

std::optional<std::string> PropertyOf(const TableSchema& schema, std::string_view name) {
  for (const auto& [key, value] : schema.properties) {
    if (EqualsIgnoreCase(key, name)) return value;
  }
  return std::nullopt;
}

std::optional<uint32_t> StatedCopies(const TableSchema& schema) {
  if (!PropertyOf(schema, "replication_num") && !PropertyOf(schema, "replication_allocation")) {
    return std::nullopt;
  }
  return ReplicasOf(schema);
}

uint32_t LeastCopies(const TableSchema& schema, uint32_t copies) {
  if (const auto text = PropertyOf(schema, "min_load_replica_num")) {
    const std::optional<Value> count = ParseValue(*text, DataType::Int());
    if (!count || count->int64() > copies) {
      Fail(ErrorCode::kInvalid,
           "min_load_replica_num is at most the table's {} replicas, or -1 for a majority, not {}",
           copies, QuoteForMessage(*text));
    }
    if (count->int64() > 0) return static_cast<uint32_t>(count->int64());
  }
  const std::string quorum = ToUpper(PropertyOf(schema, "write_quorum").value_or("MAJORITY"));
  if (quorum == "MAJORITY") return 0;
  if (quorum == "ONE") return 1;
  if (quorum == "ALL") return copies;
  Fail(ErrorCode::kInvalid, "write_quorum is MAJORITY, ONE or ALL, not {}",
       QuoteForMessage(quorum));
}

// The placement of the oldest other table in the table's colocation group.
std::optional<wire::Placement> FindColocated(const LogProposal& proposal, uint64_t table_id,
                                             const TableSchema& schema) {
  if (PropertyOf(schema, "colocate_with").value_or("").empty()) return std::nullopt;
  for (const ColocationGroup& group : ListColocationGroups(proposal.records)) {
    if (std::ranges::count(group.tables, table_id, &ColocatedTable::id) == 0) continue;
    for (const ColocatedTable& other : group.tables) {
      if (other.id == table_id) continue;
      if (auto placement = FindPlacement(proposal.cluster, other.id)) return placement;
    }
  }
  return std::nullopt;
}

void PlaceTable(LogProposal& proposal, uint64_t table_id, uint32_t buckets,
                const std::vector<BackendState>& backends) {
  const TableSchema schema =
      GetRecord<TableRecord>(proposal.records, TableRecord::Key(table_id)).schema;
  const std::optional<wire::Placement> colocated = FindColocated(proposal, table_id, schema);
  wire::Placement placement = FindPlacement(proposal.cluster, table_id).value_or(wire::Placement());
  const auto count = static_cast<uint32_t>(backends.size());
  uint32_t copies = placement.copies() != 0 ? placement.copies() : std::min(kDefaultCopies, count);
  copies = StatedCopies(schema).value_or(colocated ? colocated->copies() : copies);
  const bool needs_room =
      copies != placement.copies() || static_cast<int>(buckets) > placement.buckets_size();
  if (needs_room && (copies == 0 || copies > count)) {
    Fail(ErrorCode::kInvalid,
         "a table with replication_num {} needs as many backends, and at least one, but the "
         "cluster has {}; lower it, or add nodes",
         copies, count);
  }
  placement.set_table_id(table_id);
  placement.set_copies(copies);
  placement.set_least_copies(LeastCopies(schema, copies));
  if (needs_room) {
    AddBuckets(placement, buckets, colocated ? &*colocated : nullptr,
               ListPlacements(proposal.cluster), backends);
  }
  PutPlacement(proposal.cluster, placement);
}

// Finds tablets' buckets, at first among the partitions that an edit changes, as a write does.
class TabletBuckets {
 public:
  explicit TabletBuckets(const CatalogEdit& edit) : edit_(edit) {
    for (const auto* change : ChangesOfKind(edit, kPartitionKind)) {
      if (change->second) Add(DecodeRecord<PartitionRecord>(*change->second));
    }
  }

  std::optional<uint32_t> Find(uint64_t table_id, uint64_t tablet_id) {
    if (!FindKnown(tablet_id) && listed_tables_.insert(table_id).second) {
      for (const auto& record :
           ScanRecords<PartitionRecord>(edit_, PartitionRecord::Of(table_id))) {
        Add(record);
      }
    }
    return FindKnown(tablet_id);
  }

 private:
  void Add(const PartitionRecord& partition) {
    first_by_end_[partition.first_tablet_id + partition.buckets] = partition.first_tablet_id;
  }

  std::optional<uint32_t> FindKnown(uint64_t tablet_id) const {
    const auto found = first_by_end_.upper_bound(tablet_id);
    if (found == first_by_end_.end() || tablet_id < found->second) return std::nullopt;
    return tablet_id - found->second;
  }

  const CatalogEdit& edit_;
  std::map<uint64_t, uint64_t> first_by_end_;
  std::set<uint64_t> listed_tables_;
};

}  // namespace

void PlaceTables(LogProposal& proposal, const std::vector<BackendState>& backends) {
  std::map<uint64_t, uint32_t> buckets_by_table;
  for (const auto* change : ChangesOfKind(proposal.records, kPartitionKind)) {
    if (!change->second) continue;
    uint32_t& buckets = buckets_by_table[NumberInKey(change->first, 0)];
    buckets = std::max(buckets, DecodeRecord<PartitionRecord>(*change->second).buckets);
  }
  std::erase_if(buckets_by_table, [&](const auto& table) {
    const auto placement = FindPlacement(proposal.cluster, table.first);
    return placement && placement->buckets_size() >= static_cast<int>(table.second);
  });
  for (const auto* change : ChangesOfKind(proposal.records, kDefinitionKind)) {
    if (change->second) buckets_by_table.try_emplace(NumberInKey(change->first, 0), 1);
  }
  for (const auto& [table_id, buckets] : buckets_by_table) {
    PlaceTable(proposal, table_id, buckets, backends);
  }
}

void NoteRetiredFiles(LogProposal& proposal) {
  for (const auto* change : ChangesOfKind(proposal.records, RetiredRecord::All().begin[0])) {
    const auto bytes = change->second ? change->second : proposal.base.records->Get(change->first);
    if (!bytes) continue;
    const auto retired = DecodeRecord<RetiredRecord>(*bytes);
    for (const FileRecord& record : retired.files) {
      std::optional<wire::DataFile> file = FindDataFile(proposal.cluster, record.name);
      if (!file) continue;
      file->set_retired_at(retired.version);
      (change->second ? PutDataFile : DeleteDataFile)(proposal.cluster, *file);
    }
  }
}

std::vector<AddedFile> FilesAddedBy(const CatalogEdit& edit, const CatalogState& cluster) {
  std::vector<AddedFile> added;
  std::set<std::string> seen;
  TabletBuckets buckets(edit);
  for (const char kind : {kRowsetKind, kTabletKind, kChangelogKind}) {
    const bool is_tablets = kind != kChangelogKind;
    for (const auto* change : ChangesOfKind(edit, kind)) {
      const auto& [key, value] = *change;
      if (!value) continue;
      for (FileRecord& file :
           is_tablets ? FilesOfRecord(key, value) : FilesOfChanges(key, *value)) {
        if (!seen.insert(file.name).second || FindDataFile(cluster, file.name)) continue;
        AddedFile& entry = added.emplace_back(AddedFile{std::move(file.name), NumberInKey(key, 0)});
        if (!is_tablets) continue;
        entry.tablet_id = NumberInKey(key, 1);
        entry.bucket = buckets.Find(entry.table_id, entry.tablet_id).value();
      }
    }
  }
  return added;
}

std::optional<uint32_t> BucketOfTablet(const CatalogState& records, uint64_t table_id,
                                       uint64_t tablet_id) {
  const CatalogEdit unchanged(records);
  return TabletBuckets(unchanged).Find(table_id, tablet_id);
}

}  // namespace stele
