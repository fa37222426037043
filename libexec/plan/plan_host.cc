#include "libexec/plan/plan_host.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "libexec/plan/plan_tree.h"
#include "libstore/table/database.h"

namespace stele {
namespace {

constinit std::atomic<bool> has_hosts{false};
constinit std::mutex hosts_mutex;

std::map<const Store*, std::shared_ptr<PlanHost>>& Hosts() {
  static std::map<const Store*, std::shared_ptr<PlanHost>> hosts;
  return hosts;
}

const ScanOp* FirstScanIn(const PlanNode& tree) {
  const ScanOp* scan = tree.As<ScanOp>();
  for (size_t c = 0; scan == nullptr && c < tree.children.size(); ++c) {
    scan = FirstScanIn(*tree.children[c]);
  }
  return scan;
}

}  // namespace

Distribution DistributionOf(const QueryPlan& plan) {
  if (plan.settings.empty() || plan.settings.back().first != kDistributeQueries) {
    return Distribution::kAuto;
  }
  const auto name = std::ranges::find(kDistributionNames, plan.settings.back().second);
  return std::min(Distribution::kAuto,
                  static_cast<Distribution>(name - kDistributionNames.begin()));
}

void SetHostOf(const Store& store, std::shared_ptr<PlanHost> host) {
  const std::lock_guard lock(hosts_mutex);
  Hosts().erase(&store);
  if (host != nullptr) Hosts().emplace(&store, std::move(host));
  has_hosts = !Hosts().empty();
}

std::shared_ptr<PlanHost> HostOf(const TableSnapshot& table) {
  if (!has_hosts) return nullptr;
  const std::lock_guard lock(hosts_mutex);
  const auto found = Hosts().find(&StoredTable::From(table).database());
  return found == Hosts().end() ? nullptr : found->second;
}

std::shared_ptr<PlanHost> HostOf(const QueryPlan& plan) {
  if (!has_hosts) return nullptr;
  if (const ScanOp* const scan = FirstScanIn(*plan.root)) return HostOf(*scan->table);
  for (const auto& shared : SharedPlansOf(*plan.root)) {
    if (const ScanOp* const scan = FirstScanIn(*shared->root)) return HostOf(*scan->table);
  }
  return nullptr;
}

}  // namespace stele
