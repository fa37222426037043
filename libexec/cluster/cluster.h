#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libstore/base/error.h"
#include "libstore/table/store.h"

namespace stele {

// Counts from 1, and is never used twice. SHOW BACKENDS calls it BackendId.
using NodeId = uint64_t;

inline constexpr size_t kMaxMessageBytes = size_t{256} << 20;

// One call between two nodes: messages in order, both ways. One thread may send while another
// receives. When the other node is lost, or has ended or cancelled the call, a method that needs it
// throws Error(kIo), within seconds even if the node only fell silent. The caller sends first.
class Call {
 public:
  // Cancels a call that is still going on.
  virtual ~Call() = default;

  // Waits while the other side is far behind.
  virtual void Send(std::string message) = 0;
  // For the caller alone.
  virtual void EndSending() = 0;
  // Nothing once the caller has ended sending, or the handler has returned. An Error that the
  // handler throws reaches the caller here, with its code and message.
  virtual std::optional<std::string> Receive() = 0;
  // Makes both sides' waits throw. Safe from any thread.
  virtual void Cancel() = 0;
  // For the handler: whether the caller has cancelled, or is lost. Safe from any thread.
  virtual bool IsCancelled() const = 0;
};

// The cluster as one node's queries see it. Threads share it freely.
class Cluster {
 public:
  using Handler = std::function<void(Call& call)>;

  virtual ~Cluster() = default;

  virtual NodeId self() const = 0;
  // Such as "backend 2 (10.0.0.7:9060)".
  virtual std::string Describe(NodeId node) const = 0;
  // The whole database. Any node can read any tablet; one that it lacks comes over the network,
  // block by block, which is right but slow.
  virtual std::shared_ptr<Store> store() const = 0;
  // The nodes that hold replicas and are alive, ascending. An observer is never one.
  virtual std::vector<NodeId> LiveBackends() const = 0;

  // The version that a table was read from. Nothing for a transaction's own writes, which only this
  // node can read.
  virtual std::optional<uint64_t> VersionOf(const TableSnapshot& table) const = 0;
  // A version that another node has pinned. Throws Error(kIo) if this node does not have it.
  virtual std::shared_ptr<const Snapshot> ReadAt(uint64_t version) = 0;
  // For each bucket number of the table's partitions, the live nodes that hold all its tablets at
  // that table's version, ascending; perhaps none. Tables of a stable colocation group agree.
  // REQUIRES: VersionOf(table) gives one.
  virtual std::vector<std::vector<NodeId>> CurrentReplicas(const TableSnapshot& table) const = 0;
  // Has the node check the file that an Error(kCorruption) names, and copy it again if need be.
  virtual void ReportDamage(const Error& error) = 0;

  // Waits for nothing, so a node that is down shows in the call's first use.
  virtual std::unique_ptr<Call> Open(NodeId node, std::string_view method) = 0;
  // Each call gets a thread of its own. REQUIRES: the node has not begun to serve.
  virtual void Serve(std::string method, Handler handler) = 0;
};

}  // namespace stele
