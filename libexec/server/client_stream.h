#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace stele {

// Thrown by a ClientStream. Nothing more can be said to the client.
struct Disconnected {};

// The bytes to and from one client, of either port.
class ClientStream {
 public:
  virtual ~ClientStream() = default;
  // At least one byte. `is_idle` says that the client owes none, as between commands.
  virtual size_t Receive(std::span<char> buffer, bool is_idle) = 0;
  virtual void Send(std::string_view bytes) = 0;
};

}  // namespace stele
