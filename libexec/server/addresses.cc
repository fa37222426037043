#include "libexec/server/addresses.h"

#include <netdb.h>
#include <netinet/in.h>

#include <cstring>

#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {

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

}  // namespace stele
