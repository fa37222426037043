#pragma once

#include <algorithm>

#include "libexec/server/client_stream.h"

namespace stele {

class RecordedClient final : public ClientStream {
 public:
  explicit RecordedClient(std::string_view bytes) : rest_(bytes) {}

  // In uneven parts, as a network would.
  size_t Receive(std::span<char> buffer, bool /*is_idle*/) override {
    if (rest_.empty()) throw Disconnected();
    const size_t size = rest_.copy(buffer.data(), std::min(buffer.size(), rest_.size() % 61 + 1));
    rest_.remove_prefix(size);
    return size;
  }
  void Send(std::string_view /*bytes*/) override {}

 private:
  std::string_view rest_;
};

}  // namespace stele
