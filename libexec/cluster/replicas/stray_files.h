#pragma once

#include <set>
#include <string>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/replica_files.h"

namespace stele {

class Database;

// Removes the data files that this node has no use for: retired ones that no node reads, those of
// replicas that are elsewhere, and those of writes that failed. It never judges by age.
class StrayFiles {
 public:
  // Also serves the other nodes' questions about this one's writers.
  StrayFiles(const Peers& peers, ReplicaFiles& local, Database& database);

  // REQUIRES: no replica of this node becomes current meanwhile.
  void Remove();

 private:
  // Those of `names` that a running writer of any node may yet commit.
  std::set<std::string> AskWriters(const std::set<std::string>& names) const;

  const Peers& peers_;
  ReplicaFiles& local_;
  Database& database_;
  std::set<std::string> unknown_before_;  // Only saves asking about every write in progress.
};

}  // namespace stele
