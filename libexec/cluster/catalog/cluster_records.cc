#include "libexec/cluster/catalog/cluster_records.h"

namespace stele {
namespace {

std::string MemberKey(NodeId node) { return fmt::format("M{:016x}", node); }
std::string PlacementKey(uint64_t table_id) { return fmt::format("P{:016x}", table_id); }
std::string DataFileKey(const std::string& name) { return "F" + name; }
// The empty records under these list a bucket's files by name.
std::string TableFilesKey(uint64_t table_id) { return fmt::format("B{:016x}", table_id); }
std::string BucketFilesKey(uint64_t table_id, uint32_t bucket) {
  return fmt::format("{}{:08x}", TableFilesKey(table_id), bucket);
}

template <typename Message>
std::optional<Message> FindWire(const CatalogState& cluster, const std::string& key) {
  const std::optional<std::string> bytes = cluster.Get(key);
  if (!bytes) return std::nullopt;
  return DecodeWire<Message>(*bytes);
}

template <typename Message>
std::vector<Message> ListWire(const CatalogState& cluster, const char* kind) {
  std::vector<Message> messages;
  for (const auto& entry : cluster.Scan(KeyRange::WithPrefix(kind), CatalogState::kAll)) {
    messages.push_back(DecodeWire<Message>(entry.second));
  }
  return messages;
}

void PutIfChanged(CatalogEdit& cluster, const std::string& key, std::string value) {
  if (cluster.Get(key) != value) cluster.Put(key, std::move(value));
}

}  // namespace

std::vector<wire::Member> ListMembers(const CatalogState& cluster) {
  return ListWire<wire::Member>(cluster, "M");
}

std::optional<wire::Member> FindMember(const CatalogState& cluster, NodeId node) {
  return FindWire<wire::Member>(cluster, MemberKey(node));
}

void PutMember(CatalogEdit& cluster, const wire::Member& member) {
  PutIfChanged(cluster, MemberKey(member.id()), member.SerializeAsString());
}

std::string DescribeNode(const CatalogState& cluster, NodeId node) {
  const wire::Member member = FindMember(cluster, node).value_or(wire::Member());
  return fmt::format("{} {} ({})", member.is_observer() ? "observer" : "backend", node,
                     member.address());
}

std::vector<wire::Placement> ListPlacements(const CatalogState& cluster) {
  return ListWire<wire::Placement>(cluster, "P");
}

std::optional<wire::Placement> FindPlacement(const CatalogState& cluster, uint64_t table_id) {
  return FindWire<wire::Placement>(cluster, PlacementKey(table_id));
}

void PutPlacement(CatalogEdit& cluster, const wire::Placement& placement) {
  PutIfChanged(cluster, PlacementKey(placement.table_id()), placement.SerializeAsString());
}

void DeletePlacement(CatalogEdit& cluster, uint64_t table_id) {
  cluster.Delete(PlacementKey(table_id));
}

const wire::Replica* FindReplica(const wire::Bucket& bucket, NodeId node) {
  const auto found = std::ranges::find(bucket.replicas(), node, &wire::Replica::node);
  return found == bucket.replicas().end() ? nullptr : &*found;
}

wire::Replica* FindReplica(wire::Bucket& bucket, NodeId node) {
  return const_cast<wire::Replica*>(FindReplica(std::as_const(bucket), node));
}

std::optional<wire::DataFile> FindDataFile(const CatalogState& cluster, const std::string& name) {
  return FindWire<wire::DataFile>(cluster, DataFileKey(name));
}

std::vector<wire::DataFile> FilesOfBucket(const CatalogState& cluster, uint64_t table_id,
                                          uint32_t bucket) {
  const KeyRange range = KeyRange::WithPrefix(BucketFilesKey(table_id, bucket));
  std::vector<wire::DataFile> files;
  for (const auto& entry : cluster.Scan(range, CatalogState::kAll)) {
    wire::DataFile file = FindDataFile(cluster, entry.first.substr(range.begin.size())).value();
    if (file.retired_at() == 0) files.push_back(std::move(file));
  }
  return files;
}

bool HasDataFiles(const CatalogState& cluster, uint64_t table_id) {
  return !cluster.Scan(KeyRange::WithPrefix(TableFilesKey(table_id)), 1).empty();
}

void PutDataFile(CatalogEdit& cluster, const wire::DataFile& file) {
  cluster.Put(DataFileKey(file.name()), file.SerializeAsString());
  PutIfChanged(cluster, BucketFilesKey(file.table_id(), file.bucket()) + file.name(), "");
}

void DeleteDataFile(CatalogEdit& cluster, const wire::DataFile& file) {
  cluster.Delete(DataFileKey(file.name()));
  cluster.Delete(BucketFilesKey(file.table_id(), file.bucket()) + file.name());
}

}  // namespace stele
