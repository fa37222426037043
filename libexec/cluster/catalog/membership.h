#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "libexec/cluster/catalog/catalog_log.h"
#include "libexec/cluster/catalog/cluster_records.h"
#include "libexec/cluster/catalog/etcd_locks.h"
#include "libexec/cluster/repeating_task.h"

namespace stele {

struct LiveNode {
  wire::Presence presence;
  int64_t session = 0;
};

// Who was alive at one revision of etcd.
struct Roll {
  int64_t revision = 0;
  std::chrono::steady_clock::time_point taken;
  std::map<NodeId, LiveNode> live;
  NodeId leader = 0;  // 0 for none.
  int64_t leader_lease = 0;
  uint64_t oldest_version_elsewhere = 0;  // That another node reads, or may begin to read.
};

// The live nodes whose replicas are not behind, ascending.
std::vector<NodeId> CurrentNodes(const wire::Bucket& bucket, const Roll& roll);

// Keeps a node in the cluster: renews its lease, follows the log, publishes its pins, and stands
// for leader. Threads share it freely.
class Membership {
 public:
  Membership(Etcd& etcd, CatalogLog& log, const wire::Member& self,
             std::chrono::seconds lease_length, const NodeLog& node_log);

  NodeId self() const { return self_; }
  NodeLease& lease() { return lease_; }
  EtcdLocks& locks() { return locks_; }

  // At most a moment old, while etcd can be reached.
  std::shared_ptr<const Roll> LastRoll() const;
  std::shared_ptr<const Roll> CallRoll();
  bool IsInTouch() const;
  // Null unless this node leads. Nothing commits in a later session while a copy of it lives.
  Hold Term();

  // The latest version that the log knows.
  PinnedState Pin();
  // That any node reads, or may begin to read.
  uint64_t OldestVersion() const;

  void AnnouncePorts(uint16_t mysql, uint16_t http);

 private:
  uint64_t OldestOwnVersion() const;
  wire::Presence OwnPresence() const;
  void Beat();

  Etcd& etcd_;
  CatalogLog& log_;
  const NodeId self_;
  const bool may_lead_;
  const std::chrono::seconds lease_length_;
  NodeLease lease_;
  EtcdLocks locks_;

  mutable std::mutex mutex_;
  wire::Presence presence_;
  std::shared_ptr<const Roll> roll_ = std::make_shared<Roll>();
  std::multiset<uint64_t> pins_;
  Hold term_;
  int64_t term_session_ = 0;
  std::chrono::steady_clock::time_point published_at_;

  std::optional<RepeatingTask> renewing_;
  std::optional<RepeatingTask> beating_;
};

}  // namespace stele
