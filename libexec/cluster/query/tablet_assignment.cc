#include "libexec/cluster/query/tablet_assignment.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "libexec/operators/lookup_keys.h"
#include "libexec/plan/scan_conditions.h"
#include "libstore/catalog/colocation.h"
#include "libstore/column/hashing.h"
#include "libstore/table/scan_extent.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

// One node scans this many in about the time that it takes to ask another.
constexpr uint64_t kRowsWorthSharing = 1 << 18;

struct ReadBucket {
  uint32_t number = 0;
  uint64_t rows = 0;
  std::vector<NodeId> holders;
};

// Tables whose buckets must be read in the same places.
struct PlacedGroup {
  std::vector<uint64_t> tables;
  uint32_t buckets = 0;
  std::map<uint32_t, ReadBucket> read;
  uint64_t rows = 0;
};

void KeepCommon(std::vector<NodeId>& nodes, const std::vector<NodeId>& others) {
  std::erase_if(nodes, [&](NodeId node) { return !std::ranges::binary_search(others, node); });
}

class Assigner {
 public:
  Assigner(const Cluster& cluster, const std::set<NodeId>& avoided, bool takes_shortcuts)
      : cluster_(cluster), avoided_(avoided), result_{{cluster.self()}, {}, takes_shortcuts} {}

  void Add(const ScanOp& scan, const ColumnRegistry& columns) {
    const StoredTable& table = StoredTable::From(*scan.table);
    const std::string name = ColocationGroupOf(table.name().database, table.schema());
    PlacedGroup& group = groups_[{name, name.empty() ? table.id() : 0}];
    group.tables.push_back(table.id());
    std::vector<std::vector<NodeId>> replicas = cluster_.CurrentReplicas(table);
    group.buckets =
        std::max({group.buckets, table.schema().buckets, static_cast<uint32_t>(replicas.size())});
    replicas.resize(group.buckets);

    const ScanSpec spec = SplitConditions(scan).spec;
    const bool is_lookup =
        table.live_rows() > kRowsWorthSharing && KeysToLookUp(scan, spec, Execution(columns));
    const bool is_partitioned = table.schema().partitioning.kind != Partitioning::Kind::kNone;
    ForEachCandidatePartition(table, spec, [&](const PartitionRecord& partition, auto buckets) {
      const uint64_t rows = is_lookup        ? 0
                            : is_partitioned ? partition.rows_live
                                             : table.live_rows();
      for (const uint32_t bucket : buckets) {
        AddBucket(table.id(), group, {bucket, rows / partition.buckets, replicas.at(bucket)});
      }
    });
  }

  TabletAssignment Finish() && {
    std::vector<const PlacedGroup*> groups;
    for (const auto& [key, group] : groups_) groups.push_back(&group);
    std::ranges::stable_sort(groups, std::greater(), &PlacedGroup::rows);
    for (const PlacedGroup* group : groups) {
      const std::vector<NodeRank> readers = ReadersOf(*group);
      for (const uint64_t id : group->tables) result_.tables[id].readers = readers;
    }
    for (auto& [id, table] : result_.tables) {
      const auto holders = copies_.find(id);
      for (NodeRank rank = 0; rank < result_.nodes.size(); ++rank) {
        if (holders == copies_.end() ||
            std::ranges::binary_search(holders->second, result_.nodes[rank])) {
          table.copies.push_back(rank);
        }
      }
    }
    return std::move(result_);
  }

 private:
  void AddBucket(uint64_t table, PlacedGroup& group, ReadBucket bucket) {
    std::erase_if(bucket.holders, [&](NodeId node) { return avoided_.contains(node); });
    KeepCommon(copies_.try_emplace(table, bucket.holders).first->second, bucket.holders);
    group.rows += bucket.rows;
    const auto [known, is_new] = group.read.try_emplace(bucket.number, bucket);
    if (is_new) return;
    // Where an unstable group has no node in common, the smaller tablet comes over the network.
    std::vector<NodeId> common = known->second.holders;
    KeepCommon(common, bucket.holders);
    if (!common.empty()) {
      known->second.holders = std::move(common);
    } else if (bucket.rows > known->second.rows) {
      known->second.holders = std::move(bucket.holders);
    }
    known->second.rows += bucket.rows;
  }

  size_t PlaceOf(NodeId node) const {
    return static_cast<size_t>(std::ranges::find(result_.nodes, node) - result_.nodes.begin());
  }

  NodeRank Enlist(NodeId node) {
    const size_t place = PlaceOf(node);
    if (place == result_.nodes.size()) result_.nodes.push_back(node);
    return static_cast<NodeRank>(place);
  }

  // Each group is balanced by itself, since the nodes wait for each other between tables.
  std::vector<NodeRank> ReadersOf(const PlacedGroup& group) {
    const bool spreads = !result_.takes_shortcuts || group.rows > kRowsWorthSharing;
    std::map<NodeId, uint64_t> loads;
    std::vector<std::optional<NodeRank>> chosen(group.buckets);
    std::optional<NodeRank> first;
    for (const auto& [number, read] : group.read) {
      const auto badness = [&](NodeId node) {
        const uint64_t at_random = HashValue(static_cast<int64_t>(node + (group.tables[0] << 16)));
        return std::pair(spreads ? loads[node] : 0,
                         result_.takes_shortcuts ? PlaceOf(node) : at_random);
      };
      const NodeId node =
          read.holders.empty() ? cluster_.self() : std::ranges::min(read.holders, {}, badness);
      loads[node] += read.rows + 1;
      chosen[number] = Enlist(node);
      if (!first) first = chosen[number];
    }
    // Rows may be routed to a bucket that nobody scans.
    std::vector<NodeRank> readers;
    for (const std::optional<NodeRank>& rank : chosen) {
      readers.push_back(rank.value_or(first.value_or(kCoordinator)));
    }
    return readers;
  }

  const Cluster& cluster_;
  const std::set<NodeId>& avoided_;
  TabletAssignment result_;
  std::map<std::pair<std::string, uint64_t>, PlacedGroup> groups_;
  std::map<uint64_t, std::vector<NodeId>> copies_;  // By table.
};

}  // namespace

TabletAssignment AssignTablets(const Cluster& cluster, const ColumnRegistry& columns,
                               std::span<const ScanOp* const> scans,
                               const std::set<NodeId>& avoided, bool takes_shortcuts) {
  Assigner assigner(cluster, avoided, takes_shortcuts);
  for (const ScanOp* scan : scans) assigner.Add(*scan, columns);
  return std::move(assigner).Finish();
}

}  // namespace stele
