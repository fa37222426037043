#include "libexec/cluster/query/query_calls.h"

#include <algorithm>
#include <utility>

#include "libexec/cluster/query/fragments.h"
#include "libexec/cluster/query/plan_bytes.h"
#include "libexec/cluster/query/run_reports.h"
#include "libstore/base/cancellation.h"

namespace stele {
namespace {

constexpr size_t kLeastWindowBytes = size_t{64} << 10;
constexpr size_t kMostWindowBytes = size_t{4} << 20;
constexpr size_t kWindowsInMemoryLimit = 64;
// An idle line holds a thread at each end.
constexpr std::chrono::seconds kLongestIdle{5};

}  // namespace

// This node's part of a query, with the lines that it has taken.
class QueryCalls::Part {
 public:
  Part(QueryCalls& calls, uint64_t query, std::vector<NodeId> nodes, NodeRank self,
       size_t window_bytes)
      : links(std::make_shared<QueryLinks>(calls.cluster_, query, std::move(nodes), self,
                                           window_bytes)),
        calls_(calls) {}
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part() {
    const bool is_complete = links->Close() && std::uncaught_exceptions() == exceptions_;
    for (auto& [node, line] : taken_) {
      is_complete ? calls_.KeepIdleLine(node, std::move(line)) : line->Cancel();
    }
    const std::lock_guard lock(calls_.mutex_);
    calls_.running_.erase(links->query());
  }

  // `greeting` is the query's first message on that line.
  void Reach(NodeRank peer, std::string greeting) {
    const NodeId node = links->nodes()[peer];
    std::shared_ptr<QueryLine> line = calls_.TakeIdleLine(node);
    const std::shared_ptr<Call> call =
        line == nullptr ? calls_.cluster_.Open(node, kMethod) : nullptr;
    if (call != nullptr) line = std::make_shared<QueryLine>(*call);
    line->Assign(links->query(), peer);
    line->Offer(links);
    links->Send(peer, std::move(greeting));
    if (call != nullptr) {
      calls_.threads_.Run([&calls = calls_, line, call] {
        calls.Listen(line, [](const std::string& /*message*/) { WireReader::Require(false); });
      });
    }
    taken_.emplace_back(node, std::move(line));
  }

  const std::shared_ptr<QueryLinks> links;

 private:
  QueryCalls& calls_;
  const int exceptions_ = std::uncaught_exceptions();
  std::vector<std::pair<NodeId, std::shared_ptr<QueryLine>>> taken_;
};

void QueryCalls::Coordinate(const QueryPlan& plan, const TabletAssignment& assignment,
                            const std::string& plan_bytes, const BatchConsumer& consumer,
                            Profile* profile) {
  const auto nodes = static_cast<uint32_t>(assignment.nodes.size());
  const uint64_t window = window_bytes_ != 0
                              ? window_bytes_
                              : std::clamp(MemoryLimit() / kWindowsInMemoryLimit / nodes,
                                           kLeastWindowBytes, kMostWindowBytes);
  const uint64_t query = [&] {
    const std::lock_guard lock(mutex_);
    return query_ids_();
  }();
  Part part(*this, query, assignment.nodes, kCoordinator, window);
  for (NodeRank rank = 1; rank < nodes; ++rank) {
    std::string start =
        MakeQueryMessage(QueryMessage::kStart, query, rank, window, profile != nullptr, nodes);
    for (const NodeId node : assignment.nodes) AppendNumbers(start, node);
    part.Reach(rank, start + plan_bytes);
  }
  RunReport own{cluster_.self()};
  try {
    const Cancellation either(CancellationScope::Current(), &part.links->cancellation());
    const CancellationScope scope(&either);
    RunFragments(plan, assignment, PlaceOperators(plan, assignment), *part.links, consumer,
                 profile != nullptr ? &own.profile : nullptr);
  } catch (const Error& error) {
    ThrowIfCancelled();
    if (error.code() == ErrorCode::kCancelled) part.links->EventCount();  // Throws the cause.
    throw;
  }
  if (profile == nullptr) return;
  own.bytes_sent = part.links->bytes_sent();
  std::vector<RunReport> reports = {std::move(own)};
  for (NodeRank rank = 1; rank < nodes; ++rank)
    reports.push_back(ReadReport(plan, part.links->AwaitReport(rank)));
  *profile = MergeReports(plan, std::move(reports), cluster_);
}

void QueryCalls::Serve(Call& call) {
  const auto line = std::make_shared<QueryLine>(call);
  Listen(line, [&, part = std::shared_ptr<Part>()](std::string message) mutable {
    part.reset();
    if (message[0] == static_cast<char>(QueryMessage::kJoin)) return JoinPart(*line, message);
    part = StartPart(*line, std::move(message));
  });
}

std::shared_ptr<QueryCalls::Part> QueryCalls::StartPart(QueryLine& line, std::string message) {
  WireReader in(std::string_view(message).substr(1));
  const auto query = in.Get<uint64_t>();
  const auto rank = in.Get<NodeRank>();
  const auto window = in.Get<uint64_t>();
  const bool is_profiled = in.Get<uint8_t>() != 0;
  std::vector<NodeId> nodes(in.GetCount());
  for (NodeId& node : nodes) node = in.Get<NodeId>();
  WireReader::Require(rank != kCoordinator && rank < nodes.size() && window != 0);

  auto part = std::make_shared<Part>(*this, query, std::move(nodes), rank, window);
  const std::shared_ptr<QueryLinks>& links = part->links;
  line.Assign(query, kCoordinator);
  line.Offer(links);
  std::unique_lock lock(mutex_);
  running_[query] = links;
  const std::vector lines(lines_.begin(), lines_.end());
  lock.unlock();
  for (const std::shared_ptr<QueryLine>& other : lines) other->Offer(links);

  threads_.Run([this, links, is_profiled, own = std::weak_ptr(part),
                plan_bytes = message.substr(message.size() - in.size())] {
    try {
      const CancellationScope scope(&links->cancellation());
      RunPart(own, *links, is_profiled, plan_bytes);
    } catch (...) {
      links->Fail(std::current_exception());
      links->SendFailure();
    }
  });
  return part;
}

void QueryCalls::RunPart(const std::weak_ptr<Part>& part, QueryLinks& links, bool is_profiled,
                         std::string_view plan_bytes) {
  WireReader in(plan_bytes);
  const auto [plan, assignment] = ReadPlan(in, cluster_);
  WireReader::Require(assignment.nodes == links.nodes());
  const PlanSites sites = PlaceOperators(plan, assignment);
  for (const auto& [lower, higher] : sites.routes) {
    if (lower != links.self()) continue;
    const std::shared_ptr<Part> own = part.lock();
    if (own == nullptr) return;
    own->Reach(higher, MakeQueryMessage(QueryMessage::kJoin, links.query(), lower));
  }
  RunReport report{cluster_.self()};
  RunFragments(plan, assignment, sites, links, {}, is_profiled ? &report.profile : nullptr);
  if (!is_profiled) return;
  report.bytes_sent = links.bytes_sent();
  links.SendReport(WriteReport(plan, report));
}

// If the plan is yet to come, StartPart finds the line.
void QueryCalls::JoinPart(QueryLine& line, std::string_view message) {
  WireReader in(message.substr(1));
  const auto query = in.Get<uint64_t>();
  line.Assign(query, in.Get<NodeRank>());
  std::unique_lock lock(mutex_);
  const auto found = running_.find(query);
  if (found == running_.end()) return;
  const std::shared_ptr<QueryLinks> links = found->second;
  lock.unlock();
  line.Offer(links);
}

void QueryCalls::Listen(const std::shared_ptr<QueryLine>& line,
                        std::function<void(std::string)> begin) {
  {
    const std::lock_guard lock(mutex_);
    if (is_stopped_) line->Cancel();
    lines_.insert(line);
  }
  line->Listen(std::exchange(begin, nullptr));
  const std::lock_guard lock(mutex_);
  lines_.erase(line);
  if (is_stopped_) changed_.notify_all();
}

std::shared_ptr<QueryLine> QueryCalls::TakeIdleLine(NodeId node) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) Fail(ErrorCode::kIo, "the node is shutting down");
  if (!is_expiring_) threads_.Run([this] { ExpireIdleLines(); });
  is_expiring_ = true;
  for (auto idle = idle_.end(); idle != idle_.begin();) {
    if ((--idle)->node != node || idle->line->is_over()) continue;
    std::shared_ptr<QueryLine> line = std::move(idle->line);
    idle_.erase(idle);
    return line;
  }
  return nullptr;
}

void QueryCalls::KeepIdleLine(NodeId node, std::shared_ptr<QueryLine> line) {
  const std::lock_guard lock(mutex_);
  idle_.push_back({node, std::move(line), std::chrono::steady_clock::now() + kLongestIdle});
}

// It runs while there are lines.
void QueryCalls::ExpireIdleLines() {
  std::unique_lock lock(mutex_);
  do {
    changed_.wait_for(lock, kLongestIdle / 5, [&] { return is_stopped_; });
    while (!idle_.empty() && idle_.front().expiry <= std::chrono::steady_clock::now()) {
      idle_.front().line->Cancel();
      idle_.pop_front();
    }
  } while (!is_stopped_ && !lines_.empty());
  is_expiring_ = false;
}

void QueryCalls::Stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
  for (const std::shared_ptr<QueryLine>& line : lines_) line->Cancel();
  changed_.wait(lock, [&] { return lines_.empty(); });
  lock.unlock();
  threads_.Join();
}

}  // namespace stele
