#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "libexec/cluster/cluster.h"
#include "libexec/cluster/net/tls_files.h"

namespace stele {

struct Peer {
  std::string address;
  std::string identity;     // A node refuses calls that are meant for another.
  std::string description;  // For errors.
  int64_t session = 0;      // A node with a new one is dialled at once, whatever failed before.
};

// Calls between nodes, over gRPC. Threads share it freely.
class Transport {
 public:
  // Takes the port, or with port 0 any free one, and refuses calls until Start.
  // A peer that answers nothing for `silence` counts as lost.
  Transport(const std::string& address, TlsFiles tls, std::chrono::milliseconds silence);
  ~Transport();

  const std::string& address() const;
  // REQUIRES: before Start.
  void Serve(std::string method, Cluster::Handler handler);
  void Start(std::string identity);
  // Cancels the calls that it serves, and waits for their handlers.
  void Stop();

  std::unique_ptr<Call> Open(const Peer& peer, std::string_view method);

 private:
  class Impl;
  const std::unique_ptr<Impl> impl_;
};

}  // namespace stele
