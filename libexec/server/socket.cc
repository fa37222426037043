#include "libexec/server/socket.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr std::chrono::seconds kReadTimeout{30};  // Inside a packet.
constexpr size_t kMaxSendBytes = 256 << 10;       // Within one write timeout.

template <typename Call>
size_t Transfer(Call call) {
  while (true) {
    errno = 0;
    if (const ssize_t size = call(); size > 0) return static_cast<size_t>(size);
    if (errno != EINTR) throw Disconnected();
  }
}

}  // namespace

TlsContext LoadTlsContext(const std::string& certificate, const std::string& key) {
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (context == nullptr || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1 ||
      SSL_CTX_use_certificate_chain_file(context.get(), certificate.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    char reason[256];
    ERR_error_string_n(ERR_get_error(), reason, sizeof reason);
    Fail(ErrorCode::kInvalid, "cannot use the certificate {} with the key {}: {}", certificate, key,
         reason);
  }
  return context;
}

Socket::~Socket() { close(descriptor_); }

size_t Socket::Receive(std::span<char> buffer, bool is_idle) {
  deadline_ = Clock::now() + (is_idle ? idle_timeout_ : kReadTimeout);
  const size_t size = Transfer([&]() -> ssize_t {
    if (tls_ != nullptr) return SSL_read(tls_.get(), buffer.data(), std::ssize(buffer));
    return recv(descriptor_, buffer.data(), buffer.size(), 0);
  });
  deadline_ = Clock::time_point::max();
  metrics_.bytes_received += size;
  return size;
}

void Socket::Send(std::string_view bytes) {
  metrics_.bytes_sent += bytes.size();
  while (!bytes.empty()) {
    const Clock::time_point now = Clock::now();
    sending_since_ = now;
    deadline_ = now + write_timeout_;
    const size_t size = std::min(bytes.size(), kMaxSendBytes);
    bytes.remove_prefix(Transfer([&]() -> ssize_t {
      if (tls_ != nullptr) return SSL_write(tls_.get(), bytes.data(), static_cast<int>(size));
      return send(descriptor_, bytes.data(), size, MSG_NOSIGNAL);
    }));
  }
  sending_since_ = Clock::time_point::max();
  deadline_ = Clock::time_point::max();
}

void Socket::StartTls(const TlsContext& context) {
  tls_.reset(SSL_new(context.get()), SSL_free);
  if (tls_ == nullptr || SSL_set_fd(tls_.get(), descriptor_) != 1) throw Disconnected();
  SSL_set_read_ahead(tls_.get(), 1);
  deadline_ = Clock::now() + kReadTimeout;
  Transfer([&] { return SSL_accept(tls_.get()); });
}

void Socket::SetTimeouts(std::chrono::milliseconds idle, std::chrono::milliseconds write) {
  idle_timeout_ = idle;
  write_timeout_ = write;
}

bool Socket::HasHungUp() const {
  pollfd watched{descriptor_, POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

void Socket::ShutReading() { shutdown(descriptor_, SHUT_RD); }

void Socket::Shut() { shutdown(descriptor_, SHUT_RDWR); }

}  // namespace stele
