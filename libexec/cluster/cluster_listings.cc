#include "libexec/cluster/cluster_listings.h"

#include "libexec/cluster/leader.h"
#include "libexec/cluster/replicas/file_calls.h"
#include "libexec/session/colocation_statements.h"
#include "libstore/catalog/colocation.h"
#include "libstore/catalog/records.h"

namespace stele {
namespace {

Value Flag(bool is_true) { return Value::Text(is_true ? "true" : "false"); }

// A member, as the roll has it.
struct NodeRow {
  NodeRow(const wire::Member& member, const Roll& roll) {
    const size_t colon = member.address().rfind(':');
    host = Value::Text(member.address().substr(0, colon));
    port = Value::Integer(std::stoi(member.address().substr(colon + 1)));
    const auto live = roll.live.find(member.id());
    is_alive = live != roll.live.end();
    if (!is_alive) return;
    const wire::Presence& presence = live->second.presence;
    mysql_port = Value::Integer(presence.mysql_port());
    http_port = Value::Integer(presence.http_port());
    started = Value::Integer(presence.started_micros() / 1'000'000 * 1'000'000);
  }

  bool is_alive = false;
  Value host;
  Value port;
  Value mysql_port;
  Value http_port;
  Value started;
};

struct Holdings {
  uint64_t buckets = 0;
  uint64_t tablets = 0;
  uint64_t tablets_behind = 0;
  uint64_t bytes = 0;
};

std::map<NodeId, Holdings> CountHoldings(const LoggedState& state) {
  std::map<NodeId, Holdings> holdings;
  for (const wire::Placement& table : ListPlacements(*state.cluster)) {
    const auto partitions =
        ScanRecords<PartitionRecord>(*state.records, PartitionRecord::Of(table.table_id()));
    for (uint32_t bucket = 0; static_cast<int>(bucket) < table.buckets_size(); ++bucket) {
      const auto tablets = std::ranges::count_if(
          partitions, [&](const PartitionRecord& partition) { return bucket < partition.buckets; });
      uint64_t bytes = 0;
      for (const wire::DataFile& file : FilesOfBucket(*state.cluster, table.table_id(), bucket)) {
        bytes += file.bytes();
      }
      for (const wire::Replica& replica : table.buckets(static_cast<int>(bucket)).replicas()) {
        Holdings& held = holdings[replica.node()];
        ++held.buckets;
        held.tablets += tablets;
        held.tablets_behind += replica.is_behind() ? tablets : 0;
        held.bytes += replica.is_behind() ? 0 : bytes;
      }
    }
  }
  return holdings;
}

const char* StateOfReplica(const wire::Replica& replica) {
  if (replica.is_leaving()) return "DECOMMISSION";
  if (replica.is_new()) return "CLONE";
  return replica.is_behind() ? "BEHIND" : "NORMAL";
}

}  // namespace

ResultTable ListBackends(const Peers& peers) {
  ResultTable result({CountColumn("BackendId"),
                      TextColumn("Host"),
                      CountColumn("BrpcPort"),
                      CountColumn("HttpPort"),
                      {"LastStartTime", DataType::DateTime()},
                      TextColumn("Alive"),
                      TextColumn("SystemDecommissioned"),
                      CountColumn("TabletNum"),
                      CountColumn("TabletsBehind"),
                      CountColumn("DataUsedCapacity"),
                      CountColumn("AvailCapacity"),
                      CountColumn("TotalCapacity"),
                      TextColumn("ErrMsg")});
  const std::shared_ptr<const Roll> roll = peers.membership.CallRoll();
  const LoggedState state = peers.log.Refresh();
  std::map<NodeId, Holdings> holdings = CountHoldings(state);
  for (const wire::Member& member : ListMembers(*state.cluster)) {
    const Holdings& held = holdings[member.id()];
    if (!TakesReplicas(member) && held.buckets == 0) continue;
    const NodeRow node(member, *roll);
    Value available;
    Value total;
    std::string problem = node.is_alive ? "" : "it holds no lease in etcd";
    try {
      if (node.is_alive) {
        const wire::DiskUse disk = AskDiskUse(peers, member.id());
        available = Value::Integer(disk.available_bytes());
        total = Value::Integer(disk.total_bytes());
      }
    } catch (const Error& error) {
      problem = error.what();
    }
    result.AddRow({Value::Integer(member.id()), node.host, node.port, node.http_port, node.started,
                   Flag(node.is_alive), Flag(member.is_decommissioned()),
                   Value::Integer(held.tablets), Value::Integer(held.tablets_behind),
                   Value::Integer(held.bytes), available, total, Value::Text(problem)});
  }
  return result;
}

ResultTable ListFrontends(const Peers& peers) {
  ResultTable result({TextColumn("Name"),
                      TextColumn("Host"),
                      CountColumn("HttpPort"),
                      CountColumn("QueryPort"),
                      CountColumn("RpcPort"),
                      TextColumn("Role"),
                      TextColumn("IsMaster"),
                      TextColumn("ClusterId"),
                      TextColumn("Alive"),
                      {"LastStartTime", DataType::DateTime()},
                      TextColumn("CurrentConnected")});
  const std::shared_ptr<const Roll> roll = peers.membership.CallRoll();
  const auto cluster = peers.log.Refresh().cluster;
  for (const wire::Member& member : ListMembers(*cluster)) {
    const NodeRow node(member, *roll);
    if (!node.is_alive && !TakesReplicas(member)) continue;
    result.AddRow({Value::Text(fmt::format("node_{}", member.id())), node.host, node.http_port,
                   node.mysql_port, node.port,
                   Value::Text(member.is_observer() ? "OBSERVER" : "FOLLOWER"),
                   Flag(roll->leader == member.id()), Value::Text(*cluster->Get(kClusterIdKey)),
                   Flag(node.is_alive), node.started,
                   Value::Text(member.id() == peers.self() ? "Yes" : "No")});
  }
  return result;
}

ResultTable ListReplicas(const Peers& peers, const TableSnapshot& table) {
  ResultTable result({CountColumn("TabletId"), TextColumn("PartitionName"), CountColumn("Bucket"),
                      CountColumn("Version"), CountColumn("LocalDataSize"), CountColumn("RowCount"),
                      CountColumn("VersionCount"), CountColumn("BackendId"), TextColumn("State"),
                      TextColumn("Alive")});
  const std::shared_ptr<const Roll> roll = peers.membership.CallRoll();
  const auto placement = FindPlacement(*peers.log.Known().cluster, table.id());
  if (!placement) return result;
  for (const TabletInfo& tablet : table.Layout().tablets) {
    for (const wire::Replica& replica :
         placement->buckets(static_cast<int>(tablet.bucket)).replicas()) {
      const bool lags = replica.is_behind() && replica.holds_version() < tablet.version;
      const auto if_known = [&](uint64_t count) { return lags ? Value() : Value::Integer(count); };
      result.AddRow({Value::Integer(tablet.tablet_id), Value::Text(tablet.partition),
                     Value::Integer(tablet.bucket),
                     Value::Integer(lags ? replica.holds_version() : tablet.version),
                     if_known(tablet.bytes), if_known(tablet.rows_live),
                     if_known(tablet.rowsets.size()), Value::Integer(replica.node()),
                     Value::Text(StateOfReplica(replica)),
                     Flag(roll->live.contains(replica.node()))});
    }
  }
  return result;
}

ResultTable ListGroupsOfCluster(const Peers& peers) {
  const LoggedState state = peers.log.Refresh();
  std::vector<wire::Placement> placements = ListPlacements(*state.cluster);
  const std::vector<PlacementUnit> units = UnitsOf(*state.records, placements);
  std::vector<ColocationGroup> groups = ListColocationGroups(*state.records);
  for (size_t g = 0; g < groups.size(); ++g) {
    std::vector<ColocatedTable>& tables = groups[g].tables;
    for (size_t t = 0; t < tables.size(); ++t) tables[t].replicas = units[g][t]->copies();
    const std::optional<int> bucket = FindUnsettledBucket(units[g]);
    if (bucket && tables[0].misfit.empty()) {
      tables[0].misfit = fmt::format("the group's replicas of bucket {} are moving", *bucket);
    }
  }
  return ShowColocationGroups(groups);
}

}  // namespace stele
