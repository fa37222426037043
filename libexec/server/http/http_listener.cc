#include "libexec/server/http/http_listener.h"

#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "libexec/server/addresses.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr size_t kMaxConnections = 256;
constexpr int kWatchMilliseconds = 50;

}  // namespace

HttpListener::HttpListener(const ServerContext& server, const Upkeep& upkeep)
    : routes_(server, upkeep),
      tls_(server.options.tls_certificate.empty()
               ? nullptr
               : LoadTlsContext(server.options.tls_certificate, server.options.tls_key)),
      descriptor_(
          ListenOn(SocketAddress::Resolve(server.options.address, server.options.http_port))),
      port_(PortOf(descriptor_)),
      thread_([this] { Run(); }) {}

HttpListener::~HttpListener() {
  is_stopping_ = true;
  shutdown(descriptor_, SHUT_RDWR);
  thread_.join();
  close(descriptor_);
}

void HttpListener::Run() {
  while (!is_stopping_ || !clients_.empty()) {
    pollfd listening{descriptor_, POLLIN, 0};
    const bool is_stopping = is_stopping_;
    const bool has_caller = poll(&listening, is_stopping ? 0 : 1,
                                 is_stopping        ? 1
                                 : clients_.empty() ? -1
                                                    : kWatchMilliseconds) > 0;
    clients_.remove_if([](const Client& client) { return client.is_done.load(); });
    if (has_caller) Accept();
    const auto now = HttpConnection::Clock::now();
    for (Client& client : clients_) client.connection.Watch(now, is_stopping);
  }
}

void HttpListener::Accept() {
  SocketAddress peer;
  const int descriptor = AcceptFrom(descriptor_, peer);
  if (descriptor < 0) return;
  Client& client = clients_.emplace_back(descriptor);
  try {
    if (clients_.size() <= kMaxConnections) {
      client.thread = std::jthread([this, &client] {
        client.connection.Serve(routes_, tls_);
        client.is_done = true;
      });
      return;
    }
  } catch (const std::system_error&) {  // No more threads.
  }
  if (tls_ == nullptr) {
    client.connection.TurnAway(
        fmt::format("too many connections: the HTTP port takes {}", kMaxConnections));
  }
  clients_.pop_back();
}

}  // namespace stele
