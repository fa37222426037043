#include "libexec/server/http/http_routes.h"

#include <openssl/evp.h>

#include <algorithm>

#include "libexec/formats/json_text.h"
#include "libexec/server/accounts.h"
#include "libexec/server/upkeep/upkeep.h"
#include "libexec/session/layout_page.h"
#include "libstore/base/memory.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"
#include "libstore/table/all_tables.h"

namespace stele {
namespace {

constexpr char kText[] = "text/plain; charset=utf-8";
constexpr char kWrongPassword[] = "the user name or the password is wrong or missing";

// "user:password", or nothing.
std::optional<std::string> BasicCredentials(const HttpHeaders& headers) {
  constexpr std::string_view kScheme = "basic ";
  const auto header = headers.find("authorization");
  if (header == headers.end() || !ToLower(header->second).starts_with(kScheme)) return std::nullopt;
  const std::string_view code = TrimSpaces(std::string_view(header->second).substr(kScheme.size()));
  std::string text(code.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                   reinterpret_cast<const unsigned char*>(code.data()),
                                   static_cast<int>(code.size()));
  if (size <= 0) return std::nullopt;
  return text.substr(0, size - (code.ends_with("==") ? 2 : code.ends_with('=') ? 1 : 0));
}

HttpResponse AskingForPassword(HttpResponse response) {
  response.headers["WWW-Authenticate"] = R"(Basic realm="Stele", charset="UTF-8")";
  return response;
}

HttpResponse Allowing(const std::string& methods, HttpResponse response) {
  response.headers["Allow"] = methods;
  return response;
}

// Of /api/DATABASE/TABLE/_stream_load.
std::optional<TableName> LoadedTable(std::string_view path) {
  constexpr std::string_view kStart = "/api/";
  constexpr std::string_view kEnd = "/_stream_load";
  if (!path.starts_with(kStart) || !path.substr(kStart.size()).ends_with(kEnd)) return std::nullopt;
  path = path.substr(kStart.size(), path.size() - kStart.size() - kEnd.size());
  const size_t slash = path.find('/');
  if (slash == path.npos) return std::nullopt;
  return TableName{std::string(path.substr(0, slash)), std::string(path.substr(slash + 1))};
}

}  // namespace

HttpResponse HttpRoutes::Answer(const HttpRequest& request) {
  try {
    return Route(request);
  } catch (const std::exception& failure) {
    if (LoadedTable(request.path)) return RefuseStreamLoad(503, failure.what());
    return {503, kText, fmt::format("{}\n", failure.what())};
  }
}

HttpResponse HttpRoutes::Route(const HttpRequest& request) {
  const std::string& path = request.path;
  if (const std::optional<TableName> table = LoadedTable(path)) return Load(request, *table);
  if (path == ErrorLogs::kPath) return ErrorLog(request);
  const bool is_health = path == "/health" || path == "/api/health";
  if (path.starts_with("/api/") && !is_health) {
    return RefuseStreamLoad(
        404, QuoteForMessage(path) + " is not supported; PUT /api/DATABASE/TABLE/_stream_load is");
  }
  if (!is_health && path != "/metrics" && path != "/") return {404, kText, "no such page\n"};
  if (request.method != "GET" && request.method != "HEAD") {
    return Allowing("GET, HEAD", {405, kText, "this page can only be read\n"});
  }
  if (is_health) return Health();
  return path == "/" ? Layout(request) : Metrics();
}

std::optional<std::string> HttpRoutes::SignIn(const HttpRequest& request) const {
  const std::string credentials = BasicCredentials(request.headers).value_or("");
  const size_t colon = credentials.find(':');
  if (colon == credentials.npos) return std::nullopt;
  std::string user = credentials.substr(0, colon);
  if (!IsPasswordRight(*server_.store, user, credentials.substr(colon + 1))) return std::nullopt;
  return user;
}

HttpResponse HttpRoutes::Load(const HttpRequest& request, const TableName& table) {
  if (request.method != "PUT") return Allowing("PUT", RefuseStreamLoad(405, "a load is a PUT"));
  const std::optional<std::string> user = SignIn(request);
  if (!user) return AskingForPassword(RefuseStreamLoad(401, kWrongPassword));
  if (PrivilegeOf(*server_.store, *user, table.database) < Privilege::kWrite) {
    return RefuseStreamLoad(
        403, fmt::format("user {} may not write to database {}", QuoteForMessage(*user),
                         QuoteForMessage(table.database)));
  }
  return RunStreamLoad(*server_.store, table, request, loads_, error_logs_);
}

HttpResponse HttpRoutes::ErrorLog(const HttpRequest& request) const {
  const auto name = request.parameters.find("file");
  const auto lines = error_logs_.Find(name == request.parameters.end() ? "" : name->second);
  if (!lines) return {404, kText, "this server has no such log, or has newer ones in its place\n"};
  return {200, kText, *lines, {{"X-Content-Type-Options", "nosniff"}}};
}

HttpResponse HttpRoutes::Health() const {
  std::string trouble = server_.cluster.trouble ? server_.cluster.trouble() : "";
  try {
    if (trouble.empty()) server_.store->Read();
  } catch (const Error& error) {
    trouble = fmt::format("the database cannot be read: {}", ErrorCodeName(error.code()));
  }
  JsonObject json;
  json.Add("status", trouble.empty() ? "OK" : "FAILED");
  if (!trouble.empty()) json.Add("message", trouble);
  return {trouble.empty() ? 200 : 503, "application/json", json.Text() + "\n"};
}

HttpResponse HttpRoutes::Metrics() const {
  std::string text;
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    text += MetricHeading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("stele_{} {}\n", name, value);
  };
  const ServerMetrics& mysql = server_.metrics;
  const std::chrono::duration<double> uptime = std::chrono::steady_clock::now() - server_.start;
  add("uptime_seconds", uptime.count(), "Since the server started.");
  add("memory_used_bytes", MemoryInUse(), "Of the memory limit.");
  add("memory_limit_bytes", MemoryLimit(), "The memory limit.");
  add("connections", mysql.open_connections.load(), "Open on the MySQL port.");
  add("connections_total", mysql.connections.load(), "Accepted on the MySQL port.");
  add("connections_refused_total", mysql.refused_connections.load(), "Of those, turned away.");
  add("queries_total", mysql.queries.load(), "Statements run.");
  add("queries_failed_total", mysql.failed_queries.load(), "Of those, failed.");
  add("query_seconds_total", static_cast<double>(mysql.query_microseconds) / 1e6, "Their time.");
  add("received_bytes_total", mysql.bytes_received.load(), "On the MySQL port.");
  add("sent_bytes_total", mysql.bytes_sent.load(), "On the MySQL port.");
  add("stream_load_rows_total", loads_.rows.load(), "Rows that Stream Loads stored.");
  text += MetricHeading("stream_loads_total", "counter", "Stream Loads, by outcome.");
  for (const auto& [status, count] : {std::pair("success", loads_.succeeded.load()),
                                      {"label_already_exists", loads_.repeated.load()},
                                      {"fail", loads_.failed.load()}}) {
    text += fmt::format("stele_stream_loads_total{{status=\"{}\"}} {}\n", status, count);
  }
  return {200, "text/plain; version=0.0.4; charset=utf-8", text + upkeep_.MetricsText()};
}

HttpResponse HttpRoutes::Layout(const HttpRequest& request) const {
  const std::optional<std::string> user = SignIn(request);
  if (!user) return AskingForPassword({401, kText, fmt::format("{}\n", kWrongPassword)});
  Store& store = *server_.store;
  const std::shared_ptr<const Snapshot> snapshot = store.Read();
  auto tables = AllTables(*snapshot);
  std::erase_if(tables, [&](const auto& table) {
    return PrivilegeOf(store, *user, table->name().database) < Privilege::kRead;
  });
  return {
      200, "text/html; charset=utf-8",
      LayoutPage(fmt::format("the tables that {} may read", *user), snapshot->version(), tables)};
}

}  // namespace stele
