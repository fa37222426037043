#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libexec/cluster/query/query_line.h"
#include "libstore/base/cancellation_scope.h"

namespace stele {

// An error of another node's, or the loss of that node.
class NodeFailure final : public Error {
 public:
  NodeFailure(NodeId node, ErrorCode code, const std::string& message)
      : Error(code, message), node_(node) {}
  NodeId node() const { return node_; }

 private:
  NodeId node_;
};

// Some rows of one stream.
struct RowParcel {
  std::string message = {};  // From another node.
  Batch own = {};            // From this one.
  size_t bytes = 0;

  std::string_view batches() const;  // As WriteBatch made them.
};

// One node's lines to the others of one query, and the streams that share them. A sender may be a
// window of bytes ahead of each receiver on each stream, so what arrives can always be put aside at
// once and no stream holds up another. Threads share it freely.
class QueryLinks {
 public:
  QueryLinks(Cluster& cluster, uint64_t query, std::vector<NodeId> nodes, NodeRank self,
             size_t window_bytes);

  uint64_t query() const { return query_; }
  NodeRank self() const { return self_; }
  const std::vector<NodeId>& nodes() const { return nodes_; }
  size_t window_bytes() const { return window_bytes_; }
  uint64_t bytes_sent() const { return bytes_sent_; }
  // Requested by the first failure.
  const Cancellation& cancellation() const { return cancellation_; }

  // These three are for the lines.
  void Attach(NodeRank peer, std::shared_ptr<QueryLine> line);
  void Dispatch(NodeRank peer, std::string message);
  void Lose(NodeRank peer, std::string_view cause);
  // Waits for the peer's line, if need be.
  void Send(NodeRank peer, std::string message);

  // Ends the query on this node, and says whether it did all its part.
  bool Close();
  // Makes this node's waits throw, unless another failure came first.
  void Fail(const std::exception_ptr& failure);
  // Tells the coordinator of the first failure, once.
  void SendFailure();

  // Every event below changes it. Throws the query's failure.
  uint64_t EventCount();
  void AwaitEvent(uint64_t seen);
  void NoteEvent();

  // The start of a message of rows, to which batches are appended.
  std::string BeginRows(uint32_t stream) const;
  // Counts the bytes as sent, if the window is not full.
  bool TryToReserve(uint32_t stream, NodeRank to, size_t bytes);
  void SendRows(NodeRank to, std::string message, bool are_last);
  void SendOwnRows(uint32_t stream, RowParcel parcel);
  void EndOwnRows(uint32_t stream);
  // The oldest from that node, if any.
  std::optional<RowParcel> Take(uint32_t stream, NodeRank from);
  size_t ArrivedBytes(uint32_t stream);  // That are yet to be taken.
  bool HasEnded(uint32_t stream, NodeRank from);
  bool IsExhausted(uint32_t stream, NodeRank from);

  // An abandoned stream drops its rows, has room for any, and is exhausted.
  void Abandon(uint32_t first_stream, uint32_t end_stream, bool tells_others);
  bool IsAbandoned(uint32_t stream);

  // What a node says to the coordinator when its part is done.
  void SendReport(std::string_view report);
  std::string AwaitReport(NodeRank from);

 private:
  struct Link {
    std::shared_ptr<QueryLine> line;
    std::optional<std::string> report;
  };
  // One stream between this node and one other.
  struct Channel {
    std::deque<RowParcel> arrived;
    bool has_ended = false;
    size_t taken_bytes = 0;  // That the sender has not heard of.
    size_t unanswered_bytes = 0;
  };

  NodeFailure LossOf(NodeRank peer, std::string_view cause) const;
  bool IsAbandonedLocked(uint32_t stream) const;
  void NoteEvent(std::unique_lock<std::mutex>& lock);

  Cluster& cluster_;
  const uint64_t query_;
  const std::vector<NodeId> nodes_;
  const NodeRank self_;
  const size_t window_bytes_;
  std::atomic<uint64_t> bytes_sent_{0};
  Cancellation cancellation_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t events_ = 0;
  std::vector<Link> links_;
  std::map<std::pair<uint32_t, NodeRank>, Channel> channels_;
  std::vector<std::pair<uint32_t, uint32_t>> abandoned_;
  std::exception_ptr failure_;
  bool owes_failure_ = true;  // To the coordinator.
  bool has_cut_others_short_ = false;
};

}  // namespace stele
