#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libexec/cluster/cluster.h"
#include "libexec/cluster/query/spare_threads.h"
#include "tests/support/temp_directory.h"

namespace stele {

// Nodes 1 to 4 in one process, each with a Store of its own on one directory. Calls are short
// queues in memory, and placements are made up.
class FakeCluster {
 public:
  static constexpr NodeId kNodes = 4;

  explicit FakeCluster(size_t window_bytes = 0);
  ~FakeCluster();

  std::shared_ptr<Store> store(NodeId node) const;

  // These two change only while no query runs. The nodes that are no backends are observers.
  std::vector<NodeId> backends = {1, 2, 3};
  size_t replicas = 3;

  // The thread that is about to send the message with this number, from now, calls `event`.
  void AtMessage(size_t number, std::function<void()> event);

  // Its calls break, but placements go on naming it, as they would for a while.
  void Kill(NodeId node);
  // It finds damage in each segment that it has yet to open.
  void Damage(NodeId node);
  size_t damage_reports(NodeId node) const;
  // Returns once no node is reading for another.
  void AwaitQuiet();

  std::atomic<size_t> parts_run{0};  // By nodes for others.
  std::atomic<size_t> bytes_sent{0};

 private:
  class Node;
  struct Pipe;
  class End;

  void NoteMessage();
  std::unique_ptr<Call> Connect(NodeId from, NodeId to, const std::string& method);

  const TempDirectory directory_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Snapshot>> read_for_others_;
  size_t messages_to_event_ = 0;
  std::function<void()> event_;
  std::list<std::shared_ptr<Pipe>> served_;
  SpareThreads handlers_;
};

}  // namespace stele
