#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "libexec/cluster/catalog/log_writer.h"
#include "libexec/cluster/net/transport.h"

namespace stele {

// What the parts of a node share: its ways to the catalog and to the other nodes.
struct Peers {
  CatalogLog& log;
  Membership& membership;
  LogWriter& writer;
  Transport& transport;
  const NodeLog& node_log;

  NodeId self() const { return membership.self(); }
  std::string IdentityOf(NodeId node) const;
  std::unique_ptr<Call> Open(NodeId node, std::string_view method) const;
  // One message each way.
  std::string Ask(NodeId node, std::string_view method, std::string request) const;
};

// Throws Error(kIo) if the call has ended instead.
std::string ReceiveOne(Call& call);

}  // namespace stele
