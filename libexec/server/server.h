#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "libexec/session/session.h"
#include "libstore/table/store.h"

namespace stele {

struct BindContext;
struct CompactionTask;

struct ServerOptions {
  std::string address = "127.0.0.1";
  uint16_t mysql_port = 9030;  // For both, 0 takes any free one.
  uint16_t http_port = 8030;
  std::string tls_certificate;  // Paths of PEM files, for both ports; empty for none.
  std::string tls_key;
  std::string files_folder;  // The only one that SQL may read or write; empty for none.
  size_t max_connections = 1024;
  size_t max_packet_bytes = size_t{256} << 20;
  std::chrono::milliseconds idle_timeout = std::chrono::hours(8);
};

// What a cluster changes in a server. On one directory all are null.
struct ClusterHooks {
  // Is offered each statement before the session is, and returns nothing if it is not the
  // cluster's. `scope` sees what the user may read.
  std::function<std::optional<StatementResult>(const StatementText& statement,
                                               const BindContext& scope, bool is_admin,
                                               ResultWriter& results)>
      run_statement;
  // Whether this node is the one to compact a tablet.
  std::function<bool(const CompactionTask& task)> compacts;
  // Null unless this node leads. Schedules, retention and expiry run only while they hold the
  // result, and must let go of it soon after a new call gives another.
  std::function<std::shared_ptr<const void>()> leadership;
  // Why the node cannot serve now, for /health; empty if it can.
  std::function<std::string()> trouble;
};

// Serves a store on both ports, and looks after it, from construction to destruction. The
// destructor refuses new work, lets commits end, and cancels the rest.
class Server {
 public:
  Server(std::shared_ptr<Store> store, ServerOptions options, ClusterHooks cluster = {});
  ~Server();

  uint16_t mysql_port() const;
  uint16_t http_port() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stele
