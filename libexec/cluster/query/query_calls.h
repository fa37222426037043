#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "libexec/cluster/query/query_links.h"
#include "libexec/cluster/query/spare_threads.h"
#include "libexec/operators/execute.h"

namespace stele {

// One node's side of the calls that run queries. The coordinator calls each other node with the
// plan. Those call each other if rows move between them, and all calls last until the coordinator
// ends its own.
class QueryCalls {
 public:
  static constexpr const char* kRunMethod = "query.run";
  static constexpr const char* kLinkMethod = "query.link";

  QueryCalls(Cluster& cluster, size_t window_bytes)
      : cluster_(cluster), window_bytes_(window_bytes) {}

  // `plan_bytes` is from WritePlan. Throws a NodeFailure for another node's error, or its loss.
  void Coordinate(const QueryPlan& plan, const TabletAssignment& assignment,
                  const std::string& plan_bytes, const BatchConsumer& consumer, Profile* profile);
  void ServeRun(Call& call);
  void ServeLink(Call& call);

  // Ends this node's parts of all queries, refuses more, and waits for its threads.
  void Stop();

 private:
  class Registration;

  void Open(const std::shared_ptr<QueryLinks>& links, NodeRank peer, const char* method,
            std::string greeting);
  // Attaches the call, and starts a thread. Without one, the call is ended again.
  void RunLinked(const std::shared_ptr<QueryLinks>& links, NodeRank peer, Call& call,
                 std::function<void()> task);
  void RunPart(const std::shared_ptr<QueryLinks>& links, uint64_t query, bool is_profiled,
               std::string_view plan_bytes);

  Cluster& cluster_;
  const size_t window_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937_64 query_ids_{uint64_t{std::random_device()()} << 32 | std::random_device()()};
  std::map<uint64_t, std::shared_ptr<QueryLinks>> running_;
  bool is_stopped_ = false;
  SpareThreads threads_;
};

}  // namespace stele
