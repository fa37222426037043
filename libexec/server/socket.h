#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "libexec/server/client_stream.h"
#include "libexec/server/metrics.h"

struct ssl_st;
struct ssl_ctx_st;

namespace stele {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// From PEM files. Throws Error(kInvalid).
TlsContext LoadTlsContext(const std::string& certificate, const std::string& key);

// A client's socket. One thread does its blocking calls, which have no timeouts of their own and so
// cost one system call each; another one watches, and shuts it when a call is overdue.
class Socket final : public ClientStream {
 public:
  using Clock = std::chrono::steady_clock;

  // Takes the descriptor over.
  Socket(int descriptor, ServerMetrics& metrics) : descriptor_(descriptor), metrics_(metrics) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() override;

  size_t Receive(std::span<char> buffer, bool is_idle) override;
  void Send(std::string_view bytes) override;
  // REQUIRES: SIGPIPE is ignored.
  void StartTls(const TlsContext& context);
  void SetTimeouts(std::chrono::milliseconds idle, std::chrono::milliseconds write);

  // For the watcher.
  bool IsOverdue(Clock::time_point now) const { return now > deadline_.load(); }
  // Whether a Send has waited for the client since that time.
  bool IsStalledSince(Clock::time_point time) const { return sending_since_.load() < time; }
  bool HasHungUp() const;
  void ShutReading();
  void Shut();

 private:
  const int descriptor_;
  ServerMetrics& metrics_;
  std::shared_ptr<ssl_st> tls_;
  std::chrono::milliseconds idle_timeout_ = std::chrono::minutes(1);
  std::chrono::milliseconds write_timeout_ = std::chrono::minutes(1);
  std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};
  std::atomic<Clock::time_point> sending_since_{Clock::time_point::max()};
};

}  // namespace stele
