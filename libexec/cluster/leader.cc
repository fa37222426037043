#include "libexec/cluster/leader.h"

#include "libstore/catalog/colocation.h"
#include "libstore/catalog/records.h"

namespace stele {
namespace {

// Stele reads no old revision, so this much history is kept only for other users of etcd.
constexpr std::chrono::minutes kPauseBetweenCompactions{1};

void RearrangeTables(const CatalogState& records, CatalogEdit& cluster,
                     const std::vector<BackendState>& backends) {
  std::vector<wire::Placement> tables;
  const auto takers =
      static_cast<uint32_t>(std::ranges::count_if(ListMembers(cluster), TakesReplicas));
  for (wire::Placement& table : ListPlacements(cluster)) {
    if (IsDropped(records, table)) {
      if (!HasDataFiles(cluster, table.table_id())) {
        DeletePlacement(cluster, table.table_id());
        continue;
      }
      table.set_copies(std::min(table.copies(), takers));
    }
    tables.push_back(std::move(table));
  }
  Rearrange(UnitsOf(records, tables), backends);
  for (const wire::Placement& table : tables) PutPlacement(cluster, table);
}

}  // namespace

bool IsDropped(const CatalogState& records, const wire::Placement& table) {
  return !records.Get(TableRecord::Key(table.table_id()));
}

std::vector<PlacementUnit> UnitsOf(const CatalogState& records,
                                   std::vector<wire::Placement>& tables) {
  std::map<uint64_t, wire::Placement*> alone;
  for (wire::Placement& table : tables) alone[table.table_id()] = &table;
  std::vector<PlacementUnit> units;
  for (const ColocationGroup& group : ListColocationGroups(records)) {
    PlacementUnit& unit = units.emplace_back();
    for (const ColocatedTable& table : group.tables)
      unit.push_back(alone.extract(table.id).mapped());
  }
  for (const auto& [id, table] : alone) units.push_back({table});
  return units;
}

std::vector<BackendState> Leader::Backends(const CatalogState& cluster, const Roll& roll) {
  std::vector<BackendState> backends;
  for (const wire::Member& member : ListMembers(cluster)) {
    if (member.is_observer()) continue;
    BackendState& backend = backends.emplace_back(
        BackendState{member.id(), roll.live.contains(member.id()), member.is_decommissioned()});
    if (backend.is_alive) {
      down_since_.erase(backend.id);
    } else {
      const Clock::time_point since = down_since_.try_emplace(backend.id, roll.taken).first->second;
      backend.is_given_up |= roll.taken - since >= repair_after_;
    }
  }
  return backends;
}

void Leader::Lead() {
  const Hold term = peers_.membership.Term();
  if (term == nullptr) {
    down_since_.clear();
    return;
  }
  const std::shared_ptr<const Roll> roll = peers_.membership.LastRoll();
  const LoggedState known = peers_.log.Known();
  const std::vector<BackendState> backends = Backends(*known.cluster, *roll);
  if (known.index != settled_index_ || backends != settled_backends_) {
    // A trial, so that commits wait only when there is something to do.
    CatalogEdit trial(*known.cluster);
    RearrangeTables(*known.records, trial, backends);
    if (trial.changes().empty()) {
      settled_index_ = known.index;
      settled_backends_ = backends;
    } else {
      peers_.writer.ChangeCluster([&](const CatalogState& records, CatalogEdit& cluster) {
        RearrangeTables(records, cluster, Backends(cluster, *roll));
      });
    }
  }

  if (peers_.log.WantsImage()) {
    NodeLease& lease = peers_.membership.lease();
    peers_.log.WriteImage(lease.StillLasts(lease.ForCommit()));
  }
  if (roll->taken - compacted_at_ >= kPauseBetweenCompactions) {
    if (revision_to_compact_ != 0) etcd_.Compact(revision_to_compact_);
    revision_to_compact_ = roll->revision;
    compacted_at_ = roll->taken;
  }
}

}  // namespace stele
