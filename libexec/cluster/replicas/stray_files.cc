#include "libexec/cluster/replicas/stray_files.h"

#include "libstore/table/database.h"
#include "libstore/table/sweeper.h"

namespace stele {
namespace {

constexpr const char* kRunningWritersMethod = "running writers";

}  // namespace

StrayFiles::StrayFiles(const Peers& peers, ReplicaFiles& local, Database& database)
    : peers_(peers), local_(local), database_(database) {
  peers_.transport.Serve(kRunningWritersMethod, [this](Call& call) {
    const auto asked = DecodeWire<wire::DataFiles>(ReceiveOne(call));
    wire::DataFiles running;
    for (const wire::DataFile& file : asked.files()) {
      if (IsWriterRunning(database_, file.name())) *running.add_files() = file;
    }
    // One that has ended may have left a commit on its way to etcd.
    peers_.membership.lease().RevokeAbandoned();
    call.Send(running.SerializeAsString());
  });
}

std::set<std::string> StrayFiles::AskWriters(const std::set<std::string>& names) const {
  wire::DataFiles asked;
  for (const std::string& name : names) asked.add_files()->set_name(name);
  // A node that the roll lacks has lost the session in which it sent its files.
  std::set<NodeId> nodes{peers_.self()};
  const std::shared_ptr<const Roll> roll = peers_.membership.CallRoll();
  for (const auto& [node, live] : roll->live) nodes.insert(node);
  peers_.log.Refresh();
  std::set<std::string> running;
  for (const NodeId node : nodes) {
    const auto answer = DecodeWire<wire::DataFiles>(
        peers_.Ask(node, kRunningWritersMethod, asked.SerializeAsString()));
    for (const wire::DataFile& file : answer.files()) running.insert(file.name());
  }
  return running;
}

void StrayFiles::Remove() {
  const auto remove = [&](const std::string& name) {
    local_.UnlessStoredAgain(name, [&] { database_.data_files().Remove(name); });
  };
  const std::vector<std::string> names = local_.List();
  const auto cluster = peers_.log.Refresh().cluster;
  const uint64_t oldest_version = peers_.membership.OldestVersion();
  std::map<uint64_t, wire::Placement> tables;
  for (wire::Placement& table : ListPlacements(*cluster)) tables[table.table_id()].Swap(&table);

  std::set<std::string> unknown;
  std::set<std::string> suspects;
  for (const std::string& name : names) {
    const std::optional<wire::DataFile> file = FindDataFile(*cluster, name);
    if (!file) {
      unknown.insert(name);
      if (unknown_before_.contains(name)) suspects.insert(name);
    } else if (file->retired_at() != 0) {
      if (file->retired_at() <= oldest_version) remove(name);
    } else {
      const auto& bucket = tables.at(file->table_id()).buckets(static_cast<int>(file->bucket()));
      if (FindReplica(bucket, peers_.self()) == nullptr) remove(name);
    }
  }
  unknown_before_ = std::move(unknown);
  if (suspects.empty()) return;

  const std::set<std::string> running = AskWriters(suspects);
  // Read only now, so that it holds whatever the ended writers committed.
  const auto latest = peers_.log.Refresh().cluster;
  for (const std::string& name : suspects) {
    if (!running.contains(name) && !FindDataFile(*latest, name)) remove(name);
  }
}

}  // namespace stele
