#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "libexec/pipeline/pipeline.h"
#include "libexec/plan/plan.h"
#include "libexec/plan/profile.h"
#include "libstore/segment/scan_spec.h"

namespace stele {

// The ids of a batch's columns, in order.
using Layout = std::vector<ColumnId>;

class JoinFilters;
class PlanPeers;
class SharedRows;
struct BucketLoop;
struct Request;

// One run of a physical plan, driven by one thread. The plan stays constant.
//
// Each operator is a function, Produce, that sends its rows down a pipeline. A streaming operator
// puts a transform at the pipeline's front and has its child produce into that. A blocking one
// first runs its child into a sink of its own, and then acts as a source.
//
// In a bucket loop (bucket_loop.h) several threads each drive a copy, which shares the profile.
class Execution {
 public:
  explicit Execution(const ColumnRegistry& columns, Profile* profile = nullptr)
      : columns_(columns), profile_(profile) {}

  // Sends the node's rows to `out` with exactly the columns `wanted`. False: `out` wants no more.
  bool Produce(const PlanNode& node, const Layout& wanted, const Pipeline& out);
  // The same for expressions over the node's columns.
  bool ProduceExprs(const PlanNode& node, std::span<const ExprPtr> exprs, const Pipeline& out);
  // All of the node's rows, in order and in memory.
  Batch Collect(const PlanNode& node, std::span<const ExprPtr> exprs);
  // The rows of a shared plan, which runs now if it has not yet. They have the columns of
  // OutputColumns(root). What spills is counted for the request's node.
  const SharedRows& RowsOf(const SharedPlan& plan, const Request& request);

  DataType TypeOf(ColumnId id) const { return columns_[id].type; }
  std::vector<ExprPtr> ColumnExprs(const Layout& layout) const;

  bool is_profiled() const { return profile_ != nullptr; }
  // These add to and replace one of the node's counters, when the run is profiled. From any thread.
  void Count(const PlanNode& node, const char* counter, uint64_t amount) {
    if (profile_ == nullptr) return;
    const std::lock_guard lock(*profile_mutex_);
    (*profile_)[&node].counters[counter] += amount;
  }
  void SetCounter(const PlanNode& node, const char* counter, uint64_t value) {
    if (profile_ == nullptr) return;
    const std::lock_guard lock(*profile_mutex_);
    (*profile_)[&node].counters[counter] = value;
  }

  // Null while this node runs a tree by itself.
  PlanPeers* peers = nullptr;
  // The loop that is running, if any. Outside its rehearsal `bucket` is set, and scans read only
  // that bucket.
  BucketLoop* loop = nullptr;
  std::optional<uint32_t> bucket;
  // The joins whose probe sides are running, by HashJoinOp::filter_id; none that spilled.
  std::map<uint32_t, JoinFilters*> join_filters;
  // For the scans under a running top-N.
  std::map<const PlanNode*, RowFilter> top_n_filters;
  // The filter that stands directly above a source, which may use it to skip rows.
  std::map<const PlanNode*, const FilterOp*> source_filters;
  std::map<const SharedPlan*, std::shared_ptr<const SharedRows>> shared_rows;
  // The last round of each recursive query that is running, by RecursiveOp::recursion.
  std::map<uint32_t, Batch> last_rounds;

 private:
  const ColumnRegistry& columns_;
  Profile* const profile_;
  const std::shared_ptr<std::mutex> profile_mutex_ = std::make_shared<std::mutex>();
};

// What an operator is asked for. `wanted` has no repeats.
struct Request {
  Execution& execution;
  const PlanNode& node;
  const Layout& wanted;
  const Pipeline& out;

  const PlanNode& child(size_t i = 0) const { return *node.children[i]; }
};

bool Produce(const ScanOp& scan, const Request& request);
bool Produce(const SourceScanOp& scan, const Request& request);
bool Produce(const ExchangeOp& exchange, const Request& request);
bool Produce(const ValuesOp& values, const Request& request);
bool Produce(const SharedScanOp& scan, const Request& request);
bool Produce(const FilterOp& filter, const Request& request);
bool Produce(const ProjectOp& project, const Request& request);
bool Produce(const HashJoinOp& join, const Request& request);
bool Produce(const AggregateOp& aggregate, const Request& request);
bool Produce(const SortOp& sort, const Request& request);
bool Produce(const LimitOp& limit, const Request& request);
bool Produce(const UnionAllOp& union_all, const Request& request);
bool Produce(const WindowOp& window, const Request& request);
bool Produce(const RecursiveOp& recursive, const Request& request);
bool Produce(const RoundScanOp& scan, const Request& request);

bool Contains(const Layout& layout, ColumnId id);
// REQUIRES: the layout holds the ids.
size_t PositionIn(const Layout& layout, ColumnId id);
std::vector<size_t> PositionsIn(const Layout& layout, const Layout& ids);
// Appends those that it lacks.
void AddColumns(Layout& layout, std::span<const ColumnId> ids);
void AddColumnsOf(Layout& layout, std::span<const ExprPtr> exprs);

std::vector<Physical> PhysicalsOf(std::span<const ExprPtr> exprs);
Batch PickColumns(const Batch& rows, std::span<const size_t> positions);

}  // namespace stele
