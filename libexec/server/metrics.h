#pragma once

#include <atomic>
#include <cstdint>

namespace stele {

// Counted since the server started, unless said otherwise. Threads share it freely.
struct ServerMetrics {
  // The MySQL port.
  std::atomic<uint64_t> open_connections{0};  // Now.
  std::atomic<uint64_t> connections{0};
  std::atomic<uint64_t> refused_connections{0};  // Past the limit, or not signed in.
  std::atomic<uint64_t> queries{0};
  std::atomic<uint64_t> failed_queries{0};
  std::atomic<uint64_t> query_microseconds{0};
  std::atomic<uint64_t> bytes_received{0};
  std::atomic<uint64_t> bytes_sent{0};
};

}  // namespace stele
