#include "libexec/cluster/query/run_reports.h"

#include <algorithm>

#include "libexec/cluster/query/plan_sites.h"
#include "libexec/operators/batch_bytes.h"
#include "libexec/operators/scan_report.h"

namespace stele {
namespace {

constexpr const char* kCountersByBackend[] = {"TabletsScanned",  "RawRowsRead",
                                              "RowsRead",        kRowsSentCounter,
                                              kBytesSentCounter, kFilterBytesSentCounter};

uint64_t CounterOf(const NodeProfile& profile, const char* name) {
  const auto found = profile.counters.find(name);
  return found == profile.counters.end() ? 0 : found->second;
}

void AddPart(NodeProfile& sum, const NodeProfile& part) {
  sum.rows += part.rows;
  sum.nanoseconds += part.nanoseconds;
  sum.cut_short |= part.cut_short;
  for (const auto& [name, value] : part.counters) {
    if (name == kTabletRowsCounter) continue;
    const auto [known, is_new] = sum.counters.try_emplace(name, value);
    if (is_new) continue;
    // These count what all the nodes' scans have in common.
    if (name == "PartitionsScanned") {
      known->second = std::max(known->second, value);
    } else if (name == "PartitionFilterRows") {
      known->second = std::min(known->second, value);
    } else if (name == "BucketFilterRows") {
      known->second -= std::min(known->second, CounterOf(part, kTabletRowsCounter));
    } else {
      known->second += value;
    }
  }
}

}  // namespace

std::string WriteReport(const QueryPlan& plan, const RunReport& report) {
  ByteWriter out;
  out.Put(report.node);
  out.Put(report.bytes_sent);
  for (const PlanNode* node : NodesOf(plan)) {
    const auto found = report.profile.find(node);
    out.Put<uint8_t>(found != report.profile.end() ? 1 : 0);
    if (found == report.profile.end()) continue;
    const NodeProfile& part = found->second;
    for (const uint64_t number : {part.rows, part.nanoseconds, uint64_t{part.cut_short}})
      out.Put(number);
    out.Put(static_cast<uint32_t>(part.counters.size()));
    for (const auto& [name, value] : part.counters) {
      out.PutText(name);
      out.Put(value);
    }
  }
  return std::string(TextOf(out));
}

RunReport ReadReport(const QueryPlan& plan, std::string_view bytes) {
  WireReader in(bytes);
  RunReport report{in.Get<NodeId>(), in.Get<uint64_t>()};
  for (const PlanNode* node : NodesOf(plan)) {
    if (in.Get<uint8_t>() == 0) continue;
    NodeProfile& part = report.profile[node];
    part = {in.Get<uint64_t>(), in.Get<uint64_t>(), {}, in.Get<uint64_t>() != 0};
    for (size_t left = in.GetCount(); left > 0; --left) {
      const std::string name(in.GetText());
      part.counters[name] = in.Get<uint64_t>();
    }
  }
  return report;
}

Profile MergeReports(const QueryPlan& plan, std::vector<RunReport> reports,
                     const Cluster& cluster) {
  std::ranges::sort(reports, {}, &RunReport::node);
  Profile merged;
  for (const RunReport& report : reports) {
    uint64_t tablets = 0;
    uint64_t rows = 0;
    for (const PlanNode* node : NodesOf(plan)) {
      const auto found = report.profile.find(node);
      if (found == report.profile.end()) continue;
      const NodeProfile& part = found->second;
      AddPart(merged[node], part);
      tablets += CounterOf(part, "TabletsScanned");
      rows += CounterOf(part, "RawRowsRead");
      std::string line;
      for (const char* name : kCountersByBackend) {
        if (const uint64_t value = CounterOf(part, name))
          line += fmt::format(" {}={}", name, value);
      }
      if (!line.empty() && reports.size() > 1) {
        merged[node].by_backend.push_back(fmt::format("backend {}:{}", report.node, line));
      }
    }
    merged[nullptr].by_backend.push_back(
        fmt::format("On {}: TabletsScanned={} RawRowsRead={} BytesSent={}",
                    cluster.Describe(report.node), tablets, rows, report.bytes_sent));
  }
  return merged;
}

}  // namespace stele
