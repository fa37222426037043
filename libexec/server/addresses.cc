#include "libexec/server/addresses.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "libstore/base/descriptor.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

void SwitchOn(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

}  // namespace

SocketAddress SocketAddress::Resolve(const std::string& host, uint16_t port) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    Fail(ErrorCode::kInvalid, "{} is no address: {}", QuoteForMessage(host), gai_strerror(code));
  }
  SocketAddress address{.size = found->ai_addrlen};
  std::memcpy(&address.storage, found->ai_addr, address.size);
  freeaddrinfo(found);
  return address;
}

uint16_t SocketAddress::port() const {
  return ntohs(storage.ss_family == AF_INET6
                   ? reinterpret_cast<const sockaddr_in6*>(get())->sin6_port
                   : reinterpret_cast<const sockaddr_in*>(get())->sin_port);
}

bool SocketAddress::is_loopback() const {
  if (storage.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(get())->sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in*>(get())->sin_addr.s_addr) >> 24 ==
         IN_LOOPBACKNET;
}

std::string SocketAddress::ToString() const {
  char host[NI_MAXHOST] = "";
  getnameinfo(get(), size, host, sizeof host, nullptr, 0, NI_NUMERICHOST);
  return fmt::format("{}:{}", host, port());
}

int ListenOn(const SocketAddress& address) {
  const int descriptor =
      socket(address.get()->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  SwitchOn(descriptor, SOL_SOCKET, SO_REUSEADDR);
  if (descriptor < 0 || bind(descriptor, address.get(), address.size) != 0 ||
      listen(descriptor, SOMAXCONN) != 0) {
    const int reason = errno;
    close(descriptor);
    errno = reason;
    FailWithErrno("listen on", address.ToString());
  }
  return descriptor;
}

uint16_t PortOf(int descriptor) {
  SocketAddress address;
  getsockname(descriptor, address.get(), &address.size);
  return address.port();
}

int AcceptFrom(int listening, SocketAddress& peer) {
  const int descriptor = accept4(listening, peer.get(), &peer.size, SOCK_CLOEXEC);
  if (descriptor >= 0) {
    SwitchOn(descriptor, IPPROTO_TCP, TCP_NODELAY);
    SwitchOn(descriptor, SOL_SOCKET, SO_KEEPALIVE);
  } else if (errno == EMFILE || errno == ENFILE) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // The client goes on waiting.
  }
  return descriptor;
}

}  // namespace stele
