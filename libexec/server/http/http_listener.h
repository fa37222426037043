#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <thread>

#include "libexec/server/http/http_connection.h"

namespace stele {

// The HTTP port. Each connection has a thread, and one more accepts and watches them all. The
// destructor cancels their requests, lets them answer, and waits for them.
class HttpListener {
 public:
  // Throws Error(kIo) if the port cannot be had.
  HttpListener(const ServerContext& server, const Upkeep& upkeep);
  ~HttpListener();

  uint16_t port() const { return port_; }

 private:
  struct Client {
    explicit Client(int descriptor) : connection(descriptor) {}

    HttpConnection connection;
    std::atomic<bool> is_done{false};
    std::jthread thread;
  };

  void Run();
  void Accept();

  HttpRoutes routes_;
  const TlsContext tls_;
  const int descriptor_;
  const uint16_t port_;
  std::atomic<bool> is_stopping_{false};
  std::list<Client> clients_;  // Only thread_ uses it.
  std::thread thread_;
};

}  // namespace stele
