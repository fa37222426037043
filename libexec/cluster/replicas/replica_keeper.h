#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/cluster_files.h"
#include "libexec/cluster/replicas/replica_files.h"

namespace stele {

// Keeps this node's replicas whole: finds the files that are missing or damaged, and copies them
// from other nodes.
class ReplicaKeeper {
 public:
  // Also serves the other nodes' requests to verify files.
  ReplicaKeeper(const Peers& peers, ReplicaFiles& local, ClusterFiles& files);

  // One thread calls these three.
  // Marks the replicas that lack a file as behind.
  void TakeStock();
  // Makes those that are behind current. One that fails does not hold up the others.
  void CatchUp();
  // Verifies the files that come next in an endless round, about `bytes` in each call on average.
  void Scrub(uint64_t bytes);

  // Has a node compare its copies of these files with their checksums, and mend what is wrong.
  // Returns how many are damaged or missing.
  size_t VerifyOn(NodeId node, std::span<const wire::DataFile> files) const;
  // The same for the files that a message names, on every live node that has them.
  void VerifyNamed(std::string_view message);

 private:
  struct OwnReplica {
    uint64_t table_id = 0;
    uint32_t bucket = 0;
    bool is_behind = false;
  };

  std::vector<OwnReplica> ListOwn(const CatalogState& cluster) const;
  std::vector<wire::DataFile> Lacking(const CatalogState& cluster, const OwnReplica& replica);
  void MarkBehind(std::span<const OwnReplica> replicas);
  void MarkCurrent(std::span<const OwnReplica> replicas);
  // Has `update` change this node's replica in each of the buckets, in one commit.
  void Update(std::span<const OwnReplica> replicas,
              const std::function<void(const CatalogState& cluster, const OwnReplica& own,
                                       wire::Replica& replica)>& update);
  void Copy(const std::vector<wire::DataFile>& files);
  void NoteIntact(const std::string& name);
  size_t Verify(const std::vector<wire::DataFile>& files);

  const Peers& peers_;
  ReplicaFiles& local_;
  ClusterFiles& files_;
  uint64_t caught_up_index_ = 0;
  std::vector<wire::DataFile> unscrubbed_;
  int64_t scrub_allowance_ = 0;
  std::mutex mutex_;
  std::set<std::string> damaged_;
};

}  // namespace stele
