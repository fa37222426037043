#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "libexec/plan/plan.h"
#include "libexec/plan/profile.h"

namespace stele {

class Store;
struct BatchConsumer;

// The setting that says when a plan leaves the node that made it. The optimizer notes its value as
// the last of QueryPlan::settings.
inline constexpr std::string_view kDistributeQueries = "distribute_queries";
enum class Distribution : uint8_t { kAlways, kNever, kAuto };
inline constexpr std::array<std::string_view, 3> kDistributionNames = {"always", "never", "auto"};

Distribution DistributionOf(const QueryPlan& plan);

// Runs the plans that read one store's tables on several nodes. Threads share it freely.
class PlanHost {
 public:
  virtual ~PlanHost() = default;

  // How many to plan for.
  virtual uint32_t Nodes() const = 0;
  // How many of them hold each of the table's rows.
  virtual uint32_t ReplicasOf(const TableSnapshot& table) const = 0;
  // As ExecutePlan.
  virtual void Execute(const QueryPlan& plan, const BatchConsumer& consumer, Profile* profile) = 0;
};

// Null takes the store's host away.
void SetHostOf(const Store& store, std::shared_ptr<PlanHost> host);
// Null for a store that is no cluster's, and for a plan that scans no table.
std::shared_ptr<PlanHost> HostOf(const TableSnapshot& table);
std::shared_ptr<PlanHost> HostOf(const QueryPlan& plan);

}  // namespace stele
