#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/plan/plan.h"
#include "libexec/plan/plan_printer.h"
#include "libexec/plan/profile.h"
#include "libexec/plan/scan_access.h"
#include "libexec/plan/strategy_keys.h"

// All that is shown of a plan, in whatever form. It refers to no plan or snapshot. Its texts hold
// users' names and values as they are, so each rendering escapes them.
namespace stele {

struct PlanNote {
  enum class Kind : uint8_t { kDone, kNotDone };  // What the plan does, and why it does no better.
  Kind kind = Kind::kDone;
  std::string text;
};

struct ScannedTable {
  TableName name;
  std::string alias;  // The table's own name when it has no other.

  std::string Text() const;  // "orders AS o"
};

struct DescribedScan {
  ScannedTable table;
  ScanAccess access;
  std::vector<uint32_t> runtime_filters = {};
};

struct DescribedJoin {
  JoinType type = JoinType::kInner;
  JoinStrategy strategy = JoinStrategy::kBroadcast;
  std::array<std::string, kJoinStrategies> why_not = {};
  std::optional<uint32_t> runtime_filter = {};
  std::string why_no_filter = {};
  // The tables under its probe side and its build side, through shared plans too.
  std::array<std::vector<ScannedTable>, 2> sides = {};
};

struct DescribedNode {
  size_t id = 0;          // From 0, in the order of showing.
  std::string_view kind;  // "scan", "join", "exchange"...
  OperatorText text;
  std::vector<PlanNote> notes = {};
  // A fragment is a part that runs without moving rows. An exchange belongs to the one that
  // receives, and an aggregate of two phases to the one that merges.
  size_t fragment = 0;
  double estimated_rows = 0;
  Cost cost = {};                          // Of the node and all below it.
  std::optional<NodeProfile> actual = {};  // If it ran.
  // Actual rows over estimated ones, when they are 10 times apart for no known reason.
  std::optional<double> misestimate = {};
  std::optional<DescribedScan> scan = {};
  std::optional<DescribedJoin> join = {};
  std::optional<size_t> shared_plan = {};  // That it reads, in PlanDescription::shared_plans.
  std::vector<DescribedNode> children = {};
};

struct PlanDescription {
  struct Times {
    uint64_t planning_nanoseconds = 0;
    uint64_t running_nanoseconds = 0;
  };

  DescribedNode root;
  std::vector<DescribedNode> shared_plans;
  uint32_t nodes = 1;
  size_t fragments = 1;
  std::vector<ViewDecision> views;
  std::vector<std::string> warnings;
  std::optional<Times> times;                // If the plan ran.
  std::vector<std::string> by_backend = {};  // If it ran on a cluster.

  // In the order of their ids.
  void ForEachNode(const std::function<void(const DescribedNode&)>& visit) const;
};

// `write`, unless empty, is the title of a node that takes the plan's rows.
// REQUIRES: a physical plan.
PlanDescription DescribePlan(const QueryPlan& plan, const std::string& write = "",
                             const Profile* profile = nullptr);

}  // namespace stele
