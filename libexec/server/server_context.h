#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "libexec/server/activity.h"
#include "libexec/server/metrics.h"
#include "libexec/server/query_profiles.h"
#include "libexec/server/server.h"

namespace stele {

// Drivers choose their SQL by the MySQL version in front.
inline constexpr std::string_view kServerVersion = "8.0.33-Stele-" STELE_VERSION;

// What a server's connections share.
struct ServerContext {
  const std::shared_ptr<Store> store;
  const ServerOptions options;
  const ClusterHooks cluster;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  ServerMetrics metrics = {};
  ActivityList activities = {};
  QueryProfiles profiles = {};
};

}  // namespace stele
