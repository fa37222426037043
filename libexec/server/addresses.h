#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>

namespace stele {

// Of IPv4 or IPv6.
struct SocketAddress {
  sockaddr_storage storage = {};
  socklen_t size = sizeof storage;

  // The first that a name or a numeric address has. Throws Error(kInvalid).
  static SocketAddress Resolve(const std::string& host, uint16_t port);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  uint16_t port() const;
  bool is_loopback() const;
  std::string ToString() const;  // "127.0.0.1:9030"
};

// A listening socket, for the caller to close. Throws Error(kIo).
int ListenOn(const SocketAddress& address);
uint16_t PortOf(int descriptor);
// A waiting client's socket, or -1.
int AcceptFrom(int listening, SocketAddress& peer);

}  // namespace stele
