#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "libexec/formats/byte_source.h"

namespace stele {

// By lower-case name. The values of a repeated header are joined with commas.
using HttpHeaders = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string method;
  std::string path;  // Decoded.
  std::multimap<std::string, std::string> parameters;
  std::string origin;  // As the client names the server: "http://host:8030".
  HttpHeaders headers;
  // A client that sent "Expect: 100-continue" is asked for the body by its first read. Reading
  // throws Error(kBadInput) if it is cut off. It must not outlive the request.
  std::function<std::unique_ptr<ByteSource>()> open_body;
  // Cancels the request after this time, rather than at the usual limit.
  std::function<void(std::chrono::seconds)> set_timeout;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  HttpHeaders headers = {};
};

}  // namespace stele
