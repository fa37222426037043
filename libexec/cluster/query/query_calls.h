#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>

#include "libexec/cluster/query/query_links.h"
#include "libexec/cluster/query/spare_threads.h"
#include "libexec/operators/execute.h"

namespace stele {

// One node's side of the calls that run queries. The coordinator takes a line to each other node
// and sends the plan. Where rows move between those, the one of lower rank takes a line to the
// other.
//
// A node knows that a query is over when the coordinator's line starts another, or ends. The
// coordinator ends its lines to stop a query early, and otherwise keeps them for a few seconds.
class QueryCalls {
 public:
  // It changes with the messages, and with the way in which nodes place operators.
  static constexpr const char* kMethod = "query.1";

  QueryCalls(Cluster& cluster, size_t window_bytes)
      : cluster_(cluster), window_bytes_(window_bytes) {}

  // `plan_bytes` is from WritePlan. Throws a NodeFailure for another node's error, or its loss.
  void Coordinate(const QueryPlan& plan, const TabletAssignment& assignment,
                  const std::string& plan_bytes, const BatchConsumer& consumer, Profile* profile);
  void Serve(Call& call);

  // Ends all lines, refuses more, and waits for its threads.
  void Stop();

 private:
  class Part;
  struct IdleLine {
    NodeId node = 0;
    std::shared_ptr<QueryLine> line;
    std::chrono::steady_clock::time_point expiry;
  };

  std::shared_ptr<Part> StartPart(QueryLine& line, std::string message);
  void RunPart(const std::weak_ptr<Part>& part, QueryLinks& links, bool is_profiled,
               std::string_view plan_bytes);
  void JoinPart(QueryLine& line, std::string_view message);

  std::shared_ptr<QueryLine> TakeIdleLine(NodeId node);
  void KeepIdleLine(NodeId node, std::shared_ptr<QueryLine> line);
  void ExpireIdleLines();
  // Stop waits for it, and for the end of `begin`.
  void Listen(const std::shared_ptr<QueryLine>& line, std::function<void(std::string)> begin);

  Cluster& cluster_;
  const size_t window_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937_64 query_ids_{uint64_t{std::random_device()()} << 32 | std::random_device()()};
  std::map<uint64_t, std::shared_ptr<QueryLinks>> running_;  // Other nodes' queries.
  std::set<std::shared_ptr<QueryLine>> lines_;
  std::list<IdleLine> idle_;  // Oldest first.
  bool is_expiring_ = false;
  bool is_stopped_ = false;
  SpareThreads threads_;
};

}  // namespace stele
