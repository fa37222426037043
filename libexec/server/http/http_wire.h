#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "libexec/server/client_stream.h"
#include "libexec/server/http/http_message.h"
#include "libstore/base/error.h"

namespace stele {

// Reads the heads and bodies of one connection's requests. cpp-httplib cannot be left to: it
// decodes %XX in header values, puts no bound on a line, and takes some cut-off bodies for whole
// ones.
class HttpWire {
 public:
  static constexpr size_t kMaxHeadBytes = 256 << 10;
  static constexpr uint64_t kMaxBodyBytes = uint64_t{100} << 30;

  struct Head {
    std::string request_line;
    HttpHeaders headers;
  };

  explicit HttpWire(ClientStream& stream) : stream_(stream) {}

  // Throws Disconnected, or an Error after which the connection is of no use.
  // REQUIRES: the last body was read.
  Head ReadHead();
  // Fills `target`, unless the body ends. Throws Error, and then does so again.
  size_t ReadBody(std::span<char> target);

  bool has_read_body() const { return !is_chunked_ && left_ == 0 && !failure_; }
  // Whether the client is yet to be told to send it.
  bool holds_body_back() const { return awaits_continue_; }

 private:
  // Without its end, and valid until the next read. Takes its size from `room`.
  std::string_view ReadLine(size_t& room);
  void StartBody(const Head& head);
  void StartChunk();
  size_t ReadSome(std::span<char> target);
  void CountBody(uint64_t bytes);

  ClientStream& stream_;
  std::string buffer_;
  size_t taken_ = 0;

  bool awaits_continue_ = false;
  bool is_chunked_ = false;  // Until the last chunk.
  uint64_t left_ = 0;        // Of the body, or of the chunk.
  uint64_t announced_ = 0;
  std::optional<Error> failure_;
};

// The body of the request whose head was read last.
class HttpBody final : public ByteSource {
 public:
  explicit HttpBody(HttpWire& wire) : ByteSource("body"), wire_(wire) {}

  size_t Read(std::span<char> target) override { return wire_.ReadBody(target); }

 private:
  HttpWire& wire_;
};

}  // namespace stele
