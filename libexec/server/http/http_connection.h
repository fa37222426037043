#pragma once

#include <atomic>
#include <chrono>

#include "libexec/server/http/http_routes.h"
#include "libexec/server/socket.h"
#include "libstore/base/cancellation_scope.h"

namespace stele {

// One client of the HTTP port. One thread serves it, and another watches it.
class HttpConnection {
 public:
  using Clock = std::chrono::steady_clock;

  // Takes the descriptor over.
  explicit HttpConnection(int descriptor)
      : descriptor_(descriptor), socket_(descriptor, traffic_) {}

  // Answers requests until the client leaves, errs or is cancelled. `tls` may be null.
  void Serve(HttpRoutes& routes, const TlsContext& tls);
  // In place of Serve; it does not block. REQUIRES: the port has no TLS.
  void TurnAway(const std::string& reason);

  // Cancels a request that has run out of time, and drops a client that is too slow.
  void Watch(Clock::time_point now, bool is_stopping);

 private:
  class Exchange;

  void Linger();

  const int descriptor_;
  ServerMetrics traffic_;  // Apart from the MySQL port's.
  Socket socket_;
  Cancellation cancellation_;
  std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};
};

}  // namespace stele
