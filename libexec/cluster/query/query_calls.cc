#include "libexec/cluster/query/query_calls.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "libexec/cluster/query/fragments.h"
#include "libexec/cluster/query/plan_bytes.h"
#include "libexec/cluster/query/run_reports.h"

namespace stele {
namespace {

// Changes with the messages, and with the way in which nodes place operators.
constexpr uint32_t kProtocol = 1;
constexpr size_t kLeastWindowBytes = size_t{64} << 10;
constexpr size_t kMostWindowBytes = size_t{4} << 20;
constexpr size_t kWindowsInMemoryLimit = 64;
constexpr std::chrono::milliseconds kCancellationPoll{20};

// The first message of a call begins with it.
struct Greeting {
  uint32_t protocol = kProtocol;
  NodeRank rank = 0;  // For a run, the callee's. For a link, the caller's.
  uint64_t query = 0;
};

Greeting ReadGreeting(WireReader& in) {
  const auto greeting = in.Get<Greeting>();
  if (greeting.protocol != kProtocol) {
    Fail(ErrorCode::kIo, "it runs queries by protocol {}, not {}; give all nodes one release",
         kProtocol, greeting.protocol);
  }
  return greeting;
}

}  // namespace

// Makes a query known while it lives, and then closes its links.
class QueryCalls::Registration {
 public:
  // A coordinator has no `query` yet.
  Registration(QueryCalls& calls, std::optional<uint64_t> query,
               const std::shared_ptr<QueryLinks>& links)
      : calls_(calls), links_(*links) {
    const std::lock_guard lock(calls.mutex_);
    if (calls.is_stopped_) Fail(ErrorCode::kIo, "the node is shutting down");
    query_ = query ? *query : calls.query_ids_();
    WireReader::Require(calls.running_.emplace(query_, links).second);
    calls.changed_.notify_all();
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    links_.Close();
    const std::lock_guard lock(calls_.mutex_);
    calls_.running_.erase(query_);
    calls_.changed_.notify_all();
  }

  uint64_t query() const { return query_; }

 private:
  QueryCalls& calls_;
  QueryLinks& links_;
  uint64_t query_ = 0;
};

void QueryCalls::Coordinate(const QueryPlan& plan, const TabletAssignment& assignment,
                            const std::string& plan_bytes, const BatchConsumer& consumer,
                            Profile* profile) {
  const size_t nodes = assignment.nodes.size();
  const uint64_t window = window_bytes_ != 0
                              ? window_bytes_
                              : std::clamp(MemoryLimit() / kWindowsInMemoryLimit / nodes,
                                           kLeastWindowBytes, kMostWindowBytes);
  const auto links = std::make_shared<QueryLinks>(cluster_, assignment.nodes, kCoordinator, window);
  const Registration registration(*this, std::nullopt, links);
  for (NodeRank rank = 1; rank < nodes; ++rank) {
    ByteWriter start;
    start.Put(Greeting{.rank = rank, .query = registration.query()});
    start.Put(window);
    start.Put<uint8_t>(profile != nullptr ? 1 : 0);
    start.Put(static_cast<uint32_t>(nodes));
    for (const NodeId node : assignment.nodes) start.Put(node);
    Open(links, rank, kRunMethod, std::string(TextOf(start)) + plan_bytes);
  }
  RunReport own{cluster_.self()};
  RunFragments(plan, assignment, PlaceOperators(plan, assignment), *links, consumer,
               profile != nullptr ? &own.profile : nullptr);
  if (profile == nullptr) return;
  own.bytes_sent = links->bytes_sent();
  std::vector<RunReport> reports = {std::move(own)};
  for (NodeRank rank = 1; rank < nodes; ++rank)
    reports.push_back(ReadReport(plan, links->AwaitReport(rank)));
  *profile = MergeReports(plan, std::move(reports), cluster_);
}

void QueryCalls::Open(const std::shared_ptr<QueryLinks>& links, NodeRank peer, const char* method,
                      std::string greeting) {
  const std::shared_ptr<Call> call = cluster_.Open(links->nodes()[peer], method);
  links->Greet(peer, *call, std::move(greeting));
  RunLinked(links, peer, *call, [links, peer, call] { links->Listen(peer); });
}

void QueryCalls::RunLinked(const std::shared_ptr<QueryLinks>& links, NodeRank peer, Call& call,
                           std::function<void()> task) {
  links->Attach(peer, call);
  try {
    threads_.Run(std::move(task));
  } catch (...) {
    links->Close();
    links->Listen(peer);
    throw;
  }
}

void QueryCalls::ServeRun(Call& call) {
  const auto start = std::make_shared<const std::string>(call.Receive().value_or(""));
  WireReader in(*start);
  const Greeting greeting = ReadGreeting(in);
  const auto window = in.Get<uint64_t>();
  const bool is_profiled = in.Get<uint8_t>() != 0;
  std::vector<NodeId> nodes(in.GetCount());
  for (NodeId& node : nodes) node = in.Get<NodeId>();
  WireReader::Require(greeting.rank != kCoordinator && greeting.rank < nodes.size() && window != 0);

  const auto links =
      std::make_shared<QueryLinks>(cluster_, std::move(nodes), greeting.rank, window);
  const Registration registration(*this, greeting.query, links);
  RunLinked(links, kCoordinator, call, [=, this, plan_offset = start->size() - in.size()] {
    try {
      const CancellationScope scope(&links->cancellation());
      RunPart(links, greeting.query, is_profiled, std::string_view(*start).substr(plan_offset));
    } catch (...) {
      links->Fail(std::current_exception());
      links->SendFailure();
    }
  });
  links->Listen(kCoordinator);
}

void QueryCalls::RunPart(const std::shared_ptr<QueryLinks>& links, uint64_t query, bool is_profiled,
                         std::string_view plan_bytes) {
  WireReader in(plan_bytes);
  const auto [plan, assignment] = ReadPlan(in, cluster_);
  WireReader::Require(assignment.nodes == links->nodes());
  const PlanSites sites = PlaceOperators(plan, assignment);
  for (const auto& [lower, higher] : sites.routes) {
    if (lower != links->self()) continue;
    ByteWriter greeting;
    greeting.Put(Greeting{.rank = lower, .query = query});
    Open(links, higher, kLinkMethod, std::string(TextOf(greeting)));
  }
  RunReport report{cluster_.self()};
  RunFragments(plan, assignment, sites, *links, {}, is_profiled ? &report.profile : nullptr);
  if (!is_profiled) return;
  report.bytes_sent = links->bytes_sent();
  links->SendReport(WriteReport(plan, report));
}

void QueryCalls::ServeLink(Call& call) {
  const std::string message = call.Receive().value_or("");
  WireReader in(message);
  const Greeting greeting = ReadGreeting(in);
  std::unique_lock lock(mutex_);
  // The plan may be yet to come.
  while (!changed_.wait_for(lock, kCancellationPoll,
                            [&] { return running_.contains(greeting.query); })) {
    if (is_stopped_ || call.IsCancelled()) return;
  }
  const std::shared_ptr<QueryLinks> links = running_.at(greeting.query);
  lock.unlock();
  links->Attach(greeting.rank, call);
  links->Listen(greeting.rank);
}

void QueryCalls::Stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  for (const auto& [query, links] : running_) links->Close();
  changed_.wait(lock, [&] { return running_.empty(); });
  lock.unlock();
  threads_.Join();
}

}  // namespace stele
