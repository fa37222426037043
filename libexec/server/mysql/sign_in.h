#pragma once

#include <string>

#include "libexec/server/mysql/requests.h"
#include "libexec/server/socket.h"
#include "libstore/table/store.h"

namespace stele::mysql {

// The packets by which a client says who it is, and proves it. Both calls throw Error if it cannot.
class SignIn {
 public:
  explicit SignIn(PacketChannel& channel);

  // Greets the client, and starts TLS if it asks. `tls` may be null.
  SignInRequest Greet(uint32_t connection_id, Socket& socket, const TlsContext& tls);
  // Leaves the final OK to the caller.
  void Verify(const SignInRequest& request, Store& store);

 private:
  void WriteGreeting(uint32_t connection_id, uint32_t capabilities);

  PacketChannel& channel_;
  std::string nonce_;
};

}  // namespace stele::mysql
