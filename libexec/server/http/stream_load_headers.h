#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "libexec/load/load.h"
#include "libexec/server/http/http_message.h"

namespace stele {

// What a Stream Load's headers ask for.
struct StreamLoad {
  LoadRequest request;  // But for its open_input.
  // Turns the body into what the request's format reads.
  std::function<std::unique_ptr<ByteSource>(std::unique_ptr<ByteSource>)> decode = {};
  std::chrono::seconds timeout{600};
  bool selects_json = false;
  // strict_mode is false. No bad value is ever stored, so a bad row must then fail the load.
  bool wants_bad_values = false;
};

// Throws an Error that names the header, if one is wrong or would change the result in a way that
// is not supported.
StreamLoad ReadStreamLoadHeaders(const HttpHeaders& headers, const TableSnapshot& table);

}  // namespace stele
