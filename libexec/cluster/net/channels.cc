#include "libexec/cluster/net/channels.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include "libstore/base/file_system.h"

namespace stele {
namespace {

std::string ReadPem(const std::string& path) {
  const auto file = LocalFileSystem()->Map(path);
  return {reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size()};
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address, const TlsFiles& tls,
                                           std::chrono::milliseconds silence) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this one is the time limit for connecting.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);
  if (const auto half = static_cast<int>(silence.count() / 2); half != 0) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, half);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  const auto credentials = tls.is_used()
                               ? grpc::SslCredentials({ReadPem(tls.authority), ReadPem(tls.key),
                                                       ReadPem(tls.certificate)})
                               : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

std::shared_ptr<grpc::ServerCredentials> ServerCredentialsFor(const TlsFiles& tls) {
  if (!tls.is_used()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = ReadPem(tls.authority);
  options.pem_key_cert_pairs.push_back({ReadPem(tls.key), ReadPem(tls.certificate)});
  return grpc::SslServerCredentials(options);
}

}  // namespace stele
