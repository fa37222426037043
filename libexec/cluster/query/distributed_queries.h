#pragma once

#include <cstddef>
#include <memory>

#include "libexec/cluster/cluster.h"

namespace stele {

class QueryHost;

// While it lives, plans over the cluster's store are made for the cluster and run on it, and this
// node takes its part in other nodes' plans. stele-fragments(7) describes how.
class DistributedQueries {
 public:
  // `window_bytes` is how far one node may send ahead of what another has taken from one exchange;
  // 0 follows the memory limit. REQUIRES: the cluster outlives this, and has not begun to serve.
  explicit DistributedQueries(Cluster& cluster, size_t window_bytes = 0);
  DistributedQueries(const DistributedQueries&) = delete;
  DistributedQueries& operator=(const DistributedQueries&) = delete;
  // Stops this node's parts of all queries, and waits for its threads.
  ~DistributedQueries();

 private:
  Cluster& cluster_;
  const std::shared_ptr<QueryHost> host_;
};

}  // namespace stele
