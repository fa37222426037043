#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <thread>

#include "libexec/server/server_context.h"
#include "libexec/server/socket.h"

namespace stele::mysql {

// The MySQL port. Each connection has a thread, and one more accepts and watches them all. The
// destructor cancels their statements, lets them answer, and waits for them.
class Listener {
 public:
  // Throws Error(kIo) if the port cannot be had.
  explicit Listener(ServerContext& server);
  ~Listener();

  uint16_t port() const { return port_; }

 private:
  struct Client;

  void Run();
  void Accept();
  void Watch(Client& client, Socket::Clock::time_point now);

  ServerContext& server_;
  const TlsContext tls_;
  const int descriptor_;
  const uint16_t port_;
  std::atomic<bool> is_stopping_{false};
  std::list<Client> clients_;  // Only thread_ uses it.
  std::thread thread_;
};

}  // namespace stele::mysql
