#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/cluster/cluster.h"
#include "libexec/plan/profile.h"

// What each node did for a profiled query.
namespace stele {

// What an operator sent to other nodes.
inline constexpr const char* kRowsSentCounter = "RowsSent";
inline constexpr const char* kBytesSentCounter = "BytesSent";
inline constexpr const char* kFilterBytesSentCounter = "RuntimeFilterBytesSent";

struct RunReport {
  NodeId node = 0;
  uint64_t bytes_sent = 0;  // In all its messages.
  Profile profile = {};
};

std::string WriteReport(const QueryPlan& plan, const RunReport& report);
RunReport ReadReport(const QueryPlan& plan, std::string_view bytes);

// Their sum, with lines on each node's part.
Profile MergeReports(const QueryPlan& plan, std::vector<RunReport> reports, const Cluster& cluster);

}  // namespace stele
