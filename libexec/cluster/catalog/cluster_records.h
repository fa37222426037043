#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "catalog/cluster_records.pb.h"
#include "libexec/cluster/cluster.h"
#include "libstore/catalog/catalog.h"

// The cluster's own records: its members, placements and files. They are committed together with
// the database's, but in a map of their own, so that they make no version and enter no backup.
namespace stele {

inline const std::string kClusterIdKey = "I";

template <typename Message>
Message DecodeWire(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) {
    Fail(ErrorCode::kCorruption, "a {} from etcd or another node is damaged",
         message.GetTypeName());
  }
  return message;
}

// By ascending id.
std::vector<wire::Member> ListMembers(const CatalogState& cluster);
std::optional<wire::Member> FindMember(const CatalogState& cluster, NodeId node);
void PutMember(CatalogEdit& cluster, const wire::Member& member);
inline bool TakesReplicas(const wire::Member& member) {
  return !member.is_observer() && !member.is_decommissioned();
}
// Such as "backend 2 (10.0.0.7:9060)".
std::string DescribeNode(const CatalogState& cluster, NodeId node);

// By ascending table id.
std::vector<wire::Placement> ListPlacements(const CatalogState& cluster);
std::optional<wire::Placement> FindPlacement(const CatalogState& cluster, uint64_t table_id);
void PutPlacement(CatalogEdit& cluster, const wire::Placement& placement);
void DeletePlacement(CatalogEdit& cluster, uint64_t table_id);

// Null if the node has none.
const wire::Replica* FindReplica(const wire::Bucket& bucket, NodeId node);
wire::Replica* FindReplica(wire::Bucket& bucket, NodeId node);

std::optional<wire::DataFile> FindDataFile(const CatalogState& cluster, const std::string& name);
// Those that a current replica must hold, which leaves out the retired ones.
std::vector<wire::DataFile> FilesOfBucket(const CatalogState& cluster, uint64_t table_id,
                                          uint32_t bucket);
bool HasDataFiles(const CatalogState& cluster, uint64_t table_id);
void PutDataFile(CatalogEdit& cluster, const wire::DataFile& file);
void DeleteDataFile(CatalogEdit& cluster, const wire::DataFile& file);

}  // namespace stele
