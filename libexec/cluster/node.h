#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libexec/cluster/cluster.h"
#include "libexec/cluster/net/tls_files.h"
#include "libexec/session/session.h"

namespace stele {

struct BindContext;

struct NodeOptions {
  std::string directory;
  std::vector<std::string> etcd_urls;
  std::string address;  // HOST:PORT, at which other nodes call; port 0 takes any free one.
  std::string cluster = "stele";  // Several clusters can share one etcd.
  bool is_observer = false;       // It holds no replicas, and never leads.
  TlsFiles tls = {};
  std::chrono::seconds lease{10};  // A node that is silent for this long counts as down.
  std::chrono::milliseconds repair_after = std::chrono::minutes(5);  // Of being down.
  StoreOptions store = {};
  std::function<void(const std::string& line)> log = [](const std::string&) {};
};

// One member of a cluster, from construction to destruction. Threads share it freely.
// REQUIRES: it outlives all use of its store.
class ClusterNode : public Cluster {
 public:
  // Returns once it has joined, and serves the other nodes.
  static std::unique_ptr<ClusterNode> Start(NodeOptions options);

  virtual const std::string& address() const = 0;
  // For SHOW BACKENDS and SHOW FRONTENDS.
  virtual void AnnouncePorts(uint16_t mysql, uint16_t http) = 0;

  // These four are a server's ClusterHooks.
  virtual std::optional<StatementResult> RunStatement(const StatementText& statement,
                                                      const BindContext& scope, bool is_admin,
                                                      ResultWriter& results) = 0;
  virtual bool Compacts(uint64_t table_id, uint64_t tablet_id) const = 0;
  virtual std::shared_ptr<const void> Leadership() = 0;
  virtual std::string Trouble() const = 0;
};

}  // namespace stele
