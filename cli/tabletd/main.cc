#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>

#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/quantities.h"
#include "cli/common/signals.h"
#include "cli/common/tool.h"
#include "cli/tabletd/cluster_mode.h"
#include "libexec/server/account_record.h"
#include "libexec/server/server.h"
#include "libexec/sql/parser.h"
#include "libstore/base/cancellation.h"

namespace stele {
namespace {

constexpr uint64_t kMinPacketBytes = 1 << 10;
constexpr size_t kMaxPasswordFileBytes = 64 << 10;
constexpr auto kMaxIdleTimeout = std::chrono::days(365);

void DeclareOptions(Tool& tool, ServerOptions& options) {
  const auto add_port = [&](const char* name, uint16_t& port, const char* help) {
    tool.AddOption(
        name, "PORT", [&port](const std::string& text) { port = ParseCount(text, 0, UINT16_MAX); },
        help);
  };
  const auto set_max_packet = [&](const std::string& size) {
    options.max_packet_bytes = ParseSize(size);
    if (options.max_packet_bytes < kMinPacketBytes ||
        options.max_packet_bytes > kMaxStatementBytes) {
      Fail(ErrorCode::kUsage, "it is from 1K to {}M", kMaxStatementBytes >> 20);
    }
  };
  const auto set_idle_timeout = [&](const std::string& time) {
    options.idle_timeout = ParseDuration(time);
    if (options.idle_timeout < std::chrono::seconds(1) || options.idle_timeout > kMaxIdleTimeout) {
      Fail(ErrorCode::kUsage, "it is from 1s to {}d", kMaxIdleTimeout.count());
    }
  };
  tool.AddOption("--listen", "ADDRESS", options.address, "for both ports (default: 127.0.0.1)");
  add_port("--mysql-port", options.mysql_port, "0 takes a free one (default: 9030)");
  add_port("--http-port", options.http_port, "0 takes a free one (default: 8030)");
  tool.AddOption("--tls-cert", "FILE", options.tls_certificate, "a PEM certificate chain");
  tool.AddOption("--tls-key", "FILE", options.tls_key, "its private key");
  tool.AddOption("--files", "DIR", options.files_folder, "let SQL read the files in this folder");
  tool.AddOption(
      "--max-connections", "N",
      [&](const std::string& count) { options.max_connections = ParseCount(count, 1, 100'000); },
      "on the MySQL port (default: 1024)");
  tool.AddOption("--max-packet", "SIZE", set_max_packet, "the longest command (default: 256M)");
  tool.AddOption("--idle-timeout", "T", set_idle_timeout, "close a silent client (default: 8h)");
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Threads started from now on take none of the signals that stop the server. Returns the old mask.
sigset_t HoldSignals() {
  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  return before;
}

void Announce(const Tool& tool, const std::string& address, const Server& server) {
  tool.PrintSummary(fmt::format("tabletd is ready on {}: MySQL port {}, HTTP port {}", address,
                                server.mysql_port(), server.http_port()));
  if (!tool.json()) return;
  JsonObject ports;
  ports.Add("mysql_port", server.mysql_port()).Add("http_port", server.http_port());
  WriteStdout(ports.Text() + "\n");
}

// The file's first line.
std::string ReadPassword(const std::string& path) {
  ScriptInput input(path);
  std::string text;
  for (std::string_view part; text.find('\n') == text.npos && !(part = input.Read()).empty();) {
    text += part;
    if (text.size() > kMaxPasswordFileBytes)
      Fail(ErrorCode::kInvalid, "{} is too long for a password", input.name());
  }
  text.resize(std::min(text.find_first_of("\r\n"), text.size()));
  if (text.empty()) Fail(ErrorCode::kInvalid, "the first line of {} is empty", input.name());
  return text;
}

ExitStatus Serve(const Tool& tool, const ServerOptions& options, const ClusterMode& cluster,
                 const std::optional<std::string>& password_file) {
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    Fail(ErrorCode::kUsage, "--tls-cert and --tls-key go together");
  }
  const std::string password = password_file ? ReadPassword(*password_file) : "";
  std::signal(SIGPIPE, SIG_IGN);
  if (!cluster.moves_database()) FinishOnTermination();
  RaiseDescriptorLimit();
  const sigset_t open_mask = HoldSignals();

  const std::unique_ptr<ClusterNode> node = cluster.Join();
  if (node != nullptr && cluster.moves_database()) {
    pthread_sigmask(SIG_SETMASK, &open_mask, nullptr);
    cluster.MoveDatabase(*node);
    return ExitStatus::kDone;
  }
  const std::shared_ptr<Store> store = node ? node->store() : tool.OpenStore();
  if (password_file) {
    ChangeAccount(*store, std::string(kRootUser), [&](auto& root) { root->SetPassword(password); });
  }
  const Server server(store, options, node ? HooksOf(*node) : ClusterHooks());
  if (node != nullptr) node->AnnouncePorts(server.mysql_port(), server.http_port());
  Announce(tool, options.address, server);
  while (!WasAskedToFinish() && CancellingSignal() == 0) sigsuspend(&open_mask);
  pthread_sigmask(SIG_SETMASK, &open_mask, nullptr);
  ThrowIfCancelled();
  return ExitStatus::kDone;
}

}  // namespace
}  // namespace stele

int main(int argc, char** argv) {
  using namespace stele;
  Tool tool("tabletd", "serve a database to MySQL clients and Stream Load",
            "  tabletd --db shop.db &\n"
            "  mariadb -h 127.0.0.1 -P 9030 -u root\n"
            "  tabletd --db node1 --etcd http://127.0.0.1:2379 --advertise 127.0.0.1:9060\n");
  ServerOptions options;
  DeclareOptions(tool, options);
  std::optional<std::string> password_file;
  tool.AddOption("--root-password-file", "FILE", password_file,
                 "first set root's password to its first line");
  ClusterMode cluster(tool);
  tool.Main(argc, argv, [&] { return Serve(tool, options, cluster, password_file); });
}
