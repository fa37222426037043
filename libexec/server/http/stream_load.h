#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "libexec/server/http/error_logs.h"
#include "libexec/server/http/http_message.h"
#include "libstore/table/store.h"

namespace stele {

struct StreamLoadMetrics {
  std::atomic<uint64_t> succeeded{0};
  std::atomic<uint64_t> repeated{0};  // Their labels were taken.
  std::atomic<uint64_t> failed{0};
  std::atomic<uint64_t> rows{0};
};

// Loads the body in one commit, and tells the outcome as Doris does: with status 200, and in JSON.
// REQUIRES: the user may write to the table.
HttpResponse RunStreamLoad(Store& store, const TableName& table, const HttpRequest& request,
                           StreamLoadMetrics& metrics, ErrorLogs& logs);

// For a load that is turned away.
HttpResponse RefuseStreamLoad(int status, const std::string& reason);

}  // namespace stele
