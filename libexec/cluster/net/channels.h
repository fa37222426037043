#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "libexec/cluster/net/tls_files.h"

namespace grpc {
class Channel;
class ServerCredentials;
}  // namespace grpc

namespace stele {

// Connects on first use. With `silence` not 0, a call fails once the other end has answered no
// ping for that long.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address, const TlsFiles& tls,
                                           std::chrono::milliseconds silence);

// With TLS, they admit only clients whose certificates the authority has signed.
std::shared_ptr<grpc::ServerCredentials> ServerCredentialsFor(const TlsFiles& tls);

}  // namespace stele
