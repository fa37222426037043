#pragma once

#include "libexec/server/http/http_message.h"
#include "libexec/server/http/stream_load.h"
#include "libexec/server/server_context.h"

namespace stele {

class Upkeep;

// What the HTTP port answers, and to whom. Threads share it freely.
class HttpRoutes {
 public:
  HttpRoutes(const ServerContext& server, const Upkeep& upkeep)
      : server_(server), upkeep_(upkeep) {}

  HttpResponse Answer(const HttpRequest& request);

 private:
  HttpResponse Route(const HttpRequest& request);
  // Nothing unless the request has a user's right password.
  std::optional<std::string> SignIn(const HttpRequest& request) const;
  HttpResponse Load(const HttpRequest& request, const TableName& table);
  HttpResponse ErrorLog(const HttpRequest& request) const;
  HttpResponse Health() const;
  HttpResponse Metrics() const;
  HttpResponse Layout(const HttpRequest& request) const;

  const ServerContext& server_;
  const Upkeep& upkeep_;
  StreamLoadMetrics loads_;
  ErrorLogs error_logs_;
};

}  // namespace stele
