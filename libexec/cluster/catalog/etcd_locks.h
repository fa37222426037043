#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/cluster/catalog/node_lease.h"

namespace stele {

// Exclusive locks across the cluster, which end with their node's session. Each waiter has a key,
// and the oldest key holds the lock. Threads share it freely.
class EtcdLocks {
 public:
  EtcdLocks(Etcd& etcd, NodeLease& lease) : etcd_(etcd), lease_(lease) {}

  // Throws Error(kLockTimeout), naming `what`, or Error(kCancelled).
  Hold Acquire(uint64_t number, std::chrono::milliseconds timeout, std::string_view what);
  // Holds while nobody has or wants the lock.
  static EtcdCondition IsFree(uint64_t number);

  static KeyRange All() { return KeyRange::WithPrefix("locks/"); }
  // Erases those of the keys that a lost or late request of this node has left behind.
  void EraseStrays(const std::vector<EtcdValue>& keys);

 private:
  void Release(const std::string& key) noexcept;

  Etcd& etcd_;
  NodeLease& lease_;
  std::mutex mutex_;
  std::set<std::string> in_use_;
};

}  // namespace stele
