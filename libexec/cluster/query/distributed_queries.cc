#include "libexec/cluster/query/distributed_queries.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <string>
#include <vector>

#include "libexec/cluster/query/plan_bytes.h"
#include "libexec/cluster/query/plan_sites.h"
#include "libexec/cluster/query/query_calls.h"
#include "libexec/cluster/query/run_reports.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/operators/execution.h"
#include "libexec/plan/plan_host.h"
#include "libstore/table/stored_table.h"

namespace stele {

// Decides where a plan runs, and runs it again elsewhere when a node fails it.
class QueryHost final : public PlanHost {
 public:
  QueryHost(Cluster& cluster, size_t window_bytes)
      : cluster_(cluster), calls_(cluster, window_bytes) {}

  QueryCalls& calls() { return calls_; }

  // An observer and a single backend are two.
  uint32_t Nodes() const override {
    const std::vector<NodeId> backends = cluster_.LiveBackends();
    if (backends == std::vector{cluster_.self()}) return 1;
    return std::max<uint32_t>(2, backends.size());
  }

  uint32_t ReplicasOf(const TableSnapshot& table) const override {
    if (!IsReadableElsewhere(table)) return 1;
    const std::vector<std::vector<NodeId>> replicas = cluster_.CurrentReplicas(table);
    size_t fewest = cluster_.LiveBackends().size();
    for (const std::vector<NodeId>& holders : replicas) fewest = std::min(fewest, holders.size());
    return static_cast<uint32_t>(fewest);
  }

  void Execute(const QueryPlan& plan, const BatchConsumer& consumer, Profile* profile) override {
    const std::vector<const PlanNode*> nodes = NodesOf(plan);
    if (const std::string reason = WhyAlone(plan, nodes); !reason.empty()) {
      return RunAlone(plan, consumer, profile, reason);
    }
    // A source may be a pipe, which gives its rows once.
    std::atomic<bool> may_retry =
        std::ranges::none_of(nodes, [](const PlanNode* node) { return node->As<SourceScanOp>(); });
    const auto consume = [&](uint64_t position, const Batch& rows) {
      may_retry = false;
      consumer.consume(position, rows);
    };
    std::set<NodeId> avoided;
    std::vector<std::string> retries;
    for (;;) {
      try {
        Attempt(plan, nodes, avoided, {consume, consumer.concurrent}, profile);
        break;
      } catch (const Error& error) {
        const auto* const remote = dynamic_cast<const NodeFailure*>(&error);
        const bool is_damage = error.code() == ErrorCode::kCorruption;
        if (is_damage && remote == nullptr) cluster_.ReportDamage(error);
        if (!may_retry || (!is_damage && error.code() != ErrorCode::kIo)) throw;
        if (!avoided.insert(remote != nullptr ? remote->node() : cluster_.self()).second) throw;
        retries.push_back(fmt::format("Ran again after: {}", error.what()));
      }
    }
    if (profile == nullptr) return;
    std::vector<std::string>& lines = (*profile)[nullptr].by_backend;
    lines.insert(lines.end(), retries.begin(), retries.end());
  }

 private:
  bool IsReadableElsewhere(const TableSnapshot& table) const {
    return dynamic_cast<const StoredTable*>(&table) != nullptr && cluster_.VersionOf(table);
  }

  // Empty if other nodes can take part.
  std::string WhyAlone(const QueryPlan& plan, const std::vector<const PlanNode*>& nodes) const {
    if (DistributionOf(plan) == Distribution::kNever) return "distribute_queries is never";
    if (plan.nodes == 1) return "it is the only backend";
    for (const PlanNode* node : nodes) {
      if (const auto* scan = node->As<ScanOp>();
          scan != nullptr && !IsReadableElsewhere(*scan->table)) {
        return fmt::format("no other node has {} as this statement sees it",
                           scan->table->name().ToString());
      }
      if (const auto* exchange = node->As<ExchangeOp>();
          exchange != nullptr && std::ranges::any_of(exchange->keys, IsVolatile)) {
        return "rows would be shuffled by a value that changes from call to call";
      }
    }
    return "";
  }

  void Attempt(const QueryPlan& plan, const std::vector<const PlanNode*>& nodes,
               const std::set<NodeId>& avoided, const BatchConsumer& consumer, Profile* profile) {
    std::vector<const ScanOp*> scans;
    for (const PlanNode* node : nodes) {
      if (const auto* scan = node->As<ScanOp>()) scans.push_back(scan);
    }
    const TabletAssignment assignment = AssignTablets(
        cluster_, plan.columns, scans, avoided, DistributionOf(plan) != Distribution::kAlways);
    if (assignment.nodes.size() == 1)
      return RunAlone(plan, consumer, profile, "no other node would shorten its scans");
    const std::optional<std::string> bytes = WritePlan(plan, assignment, cluster_);
    if (!bytes)
      return RunAlone(plan, consumer, profile, "it calls a function that other nodes cannot name");
    calls_.Coordinate(plan, assignment, *bytes, consumer, profile);
  }

  void RunAlone(const QueryPlan& plan, const BatchConsumer& consumer, Profile* profile,
                const std::string& reason) const {
    RunReport report{cluster_.self()};
    Execution execution(plan.columns, profile != nullptr ? &report.profile : nullptr);
    ExecutePlan(plan, consumer, execution);
    if (profile == nullptr) return;
    *profile = MergeReports(plan, {std::move(report)}, cluster_);
    (*profile)[nullptr].by_backend.push_back("Ran on the coordinator alone: " + reason);
  }

  Cluster& cluster_;
  QueryCalls calls_;
};

DistributedQueries::DistributedQueries(Cluster& cluster, size_t window_bytes)
    : cluster_(cluster), host_(std::make_shared<QueryHost>(cluster, window_bytes)) {
  cluster.Serve(QueryCalls::kMethod, [host = host_](Call& call) { host->calls().Serve(call); });
  SetHostOf(*cluster.store(), host_);
}

DistributedQueries::~DistributedQueries() {
  SetHostOf(*cluster_.store(), nullptr);
  host_->calls().Stop();
}

}  // namespace stele
