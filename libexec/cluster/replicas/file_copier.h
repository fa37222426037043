#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/edit_files.h"
#include "libexec/cluster/replicas/replica_files.h"

namespace stele {

// Copies the files that this node's writers have made to their replicas, and applies the majority
// rule. Threads share it freely.
class FileCopier {
 public:
  // By node, the files that it should be sent.
  using Work = std::map<NodeId, std::vector<AddedFile>>;

  struct Verdict {
    Work unsent;
    // Names a tablet with too few copies, and its nodes; empty if there is none.
    std::string shortfall;
    bool may_improve = false;  // The nodes that would make up for it are alive.
  };

  FileCopier(const Peers& peers, const ReplicaFiles& local) : peers_(peers), local_(local) {}

  // Looks at what has been sent in this session. If nothing is unsent and nothing falls short, it
  // records the files in `cluster`, and marks the replicas that lack them as behind.
  Verdict Judge(const CatalogEdit& records, CatalogEdit& cluster, int64_t session);
  // Sends to all the nodes at once. Once half have answered, it waits only a little for the rest,
  // unless it is `patient`.
  void Send(const Work& work, int64_t session, bool patient);
  // Has the nodes that failed tried again.
  void ForgetFailures(const std::vector<AddedFile>& files);
  void ForgetIf(const std::function<bool(const std::string& name)>& is_done);

 private:
  struct Copies {
    wire::DataFile file;
    int64_t session = 0;  // Other nodes keep a file only while the session that sent it lasts.
    std::set<NodeId> synced = {};
    std::map<NodeId, std::string> failures = {};
  };

  Copies CopiesOf(const std::string& name, int64_t session);
  // Returns whether the node has synced them.
  bool SendTo(NodeId node, Call& call, const std::vector<AddedFile>& files, int64_t session);

  const Peers& peers_;
  const ReplicaFiles& local_;
  std::mutex mutex_;
  std::map<std::string, Copies> copies_;
};

}  // namespace stele
