#include "libexec/server/mysql/listener.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libexec/server/addresses.h"
#include "libexec/server/mysql/connection.h"
#include "libexec/server/mysql/replies.h"

namespace stele::mysql {
namespace {

using namespace std::chrono_literals;

constexpr auto kWatchInterval = 50ms;
constexpr auto kSignInTimeout = 10s;
constexpr auto kLastWordsTimeout = 1s;  // For a client to read on after its statement is cancelled.

// In place of the greeting. A new socket has room for it, so this does not block.
void TurnAway(Socket& socket, const Error& error) {
  PacketChannel channel(socket);
  Replies(channel).Failure(error);
  channel.Flush();
}

}  // namespace

struct Listener::Client {
  Client(int descriptor, ServerMetrics& metrics) : socket(descriptor, metrics) {}

  Socket socket;
  const Socket::Clock::time_point accepted = Socket::Clock::now();
  std::shared_ptr<Activity> activity;
  bool has_signed_in = false;
  std::atomic<bool> is_done{false};
  std::jthread thread;
};

Listener::Listener(ServerContext& server)
    : server_(server),
      tls_(server.options.tls_certificate.empty()
               ? nullptr
               : LoadTlsContext(server.options.tls_certificate, server.options.tls_key)),
      descriptor_(
          ListenOn(SocketAddress::Resolve(server.options.address, server.options.mysql_port))),
      port_(PortOf(descriptor_)),
      thread_([this] { Run(); }) {}

Listener::~Listener() {
  is_stopping_ = true;
  shutdown(descriptor_, SHUT_RDWR);
  thread_.join();
  close(descriptor_);
}

void Listener::Run() {
  for (Socket::Clock::time_point watched; !is_stopping_ || !clients_.empty();) {
    pollfd listening{descriptor_, POLLIN, 0};
    if (is_stopping_) {
      std::this_thread::sleep_for(1ms);
    } else if (poll(&listening, 1, clients_.empty() ? -1 : kWatchInterval.count()) > 0) {
      Accept();
    }
    const Socket::Clock::time_point now = Socket::Clock::now();
    clients_.remove_if([](const Client& client) { return client.is_done.load(); });
    if (now - watched < kWatchInterval && !is_stopping_) continue;
    watched = now;
    for (Client& client : clients_) Watch(client, now);
  }
}

void Listener::Accept() {
  SocketAddress peer;
  const int descriptor = AcceptFrom(descriptor_, peer);
  if (descriptor < 0) return;
  ServerMetrics& metrics = server_.metrics;
  Client& client = clients_.emplace_back(descriptor, metrics);
  const auto finish = [this, &client] {
    server_.activities.Remove(*client.activity);
    --server_.metrics.open_connections;
    client.socket.Shut();
    client.is_done = true;
  };
  ++metrics.connections;
  client.activity = server_.activities.Add(peer.ToString());
  try {
    if (++metrics.open_connections <= server_.options.max_connections) {
      client.thread = std::jthread([this, &client, finish] {
        ServeConnection(server_, *client.activity, client.socket, tls_);
        finish();
      });
      return;
    }
    TurnAway(client.socket, {ErrorCode::kLimitExceeded,
                             fmt::format("too many connections: --max-connections is {}",
                                         server_.options.max_connections)});
  } catch (const Disconnected&) {
  } catch (const std::system_error&) {  // No more threads.
  }
  ++metrics.refused_connections;
  finish();
}

void Listener::Watch(Client& client, Socket::Clock::time_point now) {
  Activity& activity = *client.activity;
  Socket& socket = client.socket;
  if (is_stopping_) activity.End("the server is shutting down");
  const Activity::State state = activity.Watch(now);
  if (state == Activity::State::kRunning && socket.HasHungUp()) activity.End("the client has gone");
  if (activity.is_ended()) socket.ShutReading();

  client.has_signed_in = client.has_signed_in || !activity.status().user.empty();
  const bool is_stopped = activity.is_ended() || state == Activity::State::kCancelled;
  if (socket.IsOverdue(now) || (is_stopped && socket.IsStalledSince(now - kLastWordsTimeout)) ||
      (!client.has_signed_in && now - client.accepted > kSignInTimeout)) {
    socket.Shut();
  }
}

}  // namespace stele::mysql
