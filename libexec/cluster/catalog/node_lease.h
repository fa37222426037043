#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "libexec/cluster/cluster.h"
#include "libexec/cluster/net/etcd.h"

namespace stele {

inline const std::string kPresencePrefix = "live/";

// The time from one lease's grant to its end.
struct NodeSession {
  int64_t lease = 0;
  int64_t created = 0;  // The revision of the node's presence; 0 for no session.
};

// A node's presence in etcd, on whose lease its locks, pins and leadership hang. Every commit is
// conditional on it, so a node that was paused or cut off cannot commit late. Threads share it.
class NodeLease {
 public:
  // Ends the session of the node's earlier process. REQUIRES: that process has ended.
  NodeLease(Etcd& etcd, NodeId node, std::chrono::seconds length);
  // Tells the others at once that the node has gone.
  ~NodeLease();

  // Renews the lease, or takes a new one. Call it from one thread, a few times in each length.
  void Renew(const std::string& presence);
  NodeSession Current() const;
  // The session to commit in. It waits a little for one, and for what was tied to an earlier one to
  // end, and then throws Error(kConflict).
  NodeSession ForCommit();
  // For a lock or a term of office: until the result goes, no later session can commit.
  Hold Tie(const NodeSession& session);
  EtcdCondition StillLasts(const NodeSession& session) const { return {key_, session.created}; }
  const std::string& key() const { return key_; }

  // Gives the session up, because it has expired or a commit of it is in doubt.
  void Abandon(const NodeSession& session);
  // Once it returns, no commit of an abandoned session can still be applied.
  void RevokeAbandoned();

 private:
  Etcd& etcd_;
  const std::string key_;
  const std::chrono::seconds length_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  NodeSession session_;
  int64_t abandoned_lease_ = 0;
  std::map<int64_t, size_t> ties_;  // By session.
};

}  // namespace stele
