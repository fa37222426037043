#pragma once

#include "libexec/server/server_context.h"
#include "libexec/server/socket.h"

namespace stele::mysql {

// Signs a client in and runs its commands, until it leaves or is sent away. `tls` may be null.
void ServeConnection(ServerContext& server, Activity& activity, Socket& socket,
                     const TlsContext& tls) noexcept;

}  // namespace stele::mysql
