#include "cli/tabletd/cluster_mode.h"

#include <functional>
#include <sstream>

#include "cli/common/output.h"
#include "cli/common/quantities.h"
#include "libexec/cluster/net/etcd.h"
#include "libexec/server/addresses.h"
#include "libstore/base/names.h"
#include "libstore/compaction/compactor.h"
#include "libstore/table/backup.h"
#include "libstore/table/database.h"

namespace stele {
namespace {

// With its default election time, etcd grants no shorter lease.
constexpr std::chrono::seconds kShortestLease{2};
constexpr std::chrono::hours kLongestLease{1};

std::string HostOf(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == address.npos || colon == 0) {
    Fail(ErrorCode::kUsage, "{} is not HOST:PORT", QuoteForMessage(address));
  }
  ParseCount(address.substr(colon + 1), 0, UINT16_MAX);
  return address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
}

bool IsOnLoopback(const std::string& address) {
  return SocketAddress::Resolve(HostOf(address), 0).is_loopback();
}

bool IsEmptyDatabase(const Snapshot& snapshot) {
  const std::vector<std::string> databases = snapshot.ListDatabases();
  return databases.size() == 1 && snapshot.ListTables(databases[0]).empty();
}

}  // namespace

ClusterMode::ClusterMode(Tool& tool) : tool_(tool) {
  const auto add = [&](const char* name, const char* value, const char* help, Command::Setter set) {
    tool.AddOption(
        name, value,
        [this, name, set = std::move(set)](const std::string& text) {
          given_ = name;
          set(text);
        },
        help);
  };
  const auto into = [](auto& target) {
    return [&target](const std::string& text) { target = text; };
  };
  tool.AddOption(
      "--etcd", "URL[,URL...]",
      [this](const std::string& urls) {
        std::istringstream list(urls);
        for (std::string url; std::getline(list, url, ',');) {
          HostOf(AddressInEtcdUrl(options_.etcd_urls.emplace_back(url)));
        }
        if (urls.empty()) Fail(ErrorCode::kUsage, "it needs a URL");
      },
      "be a node of the cluster that this etcd holds");
  add("--advertise", "HOST:PORT", "where other nodes call this one",
      [this](const std::string& text) {
        if (const std::string host = HostOf(text); host == "0.0.0.0" || host == "::") {
          Fail(ErrorCode::kUsage, "other nodes cannot call {}; give this machine's own address",
               host);
        }
        options_.address = text;
      });
  add("--cluster", "NAME", "its name in etcd (default: stele)", [this](const std::string& name) {
    if (name.empty() || name.find('/') != name.npos) {
      Fail(ErrorCode::kUsage, "a name is not empty, and has no slash");
    }
    options_.cluster = name;
  });
  tool.AddFlag(
      "--observer",
      [this] {
        given_ = "--observer";
        options_.is_observer = true;
      },
      "serve clients, but hold no replicas and never lead");
  add("--lease", "T", "a silent node is down after this (default: 10s)",
      [this](const std::string& text) {
        options_.lease = std::chrono::ceil<std::chrono::seconds>(ParseDuration(text));
        if (options_.lease < kShortestLease || options_.lease > kLongestLease) {
          Fail(ErrorCode::kUsage, "it is from 2s to 1h");
        }
      });
  add("--repair-after", "T", "replace a down node's replicas (default: 5m)",
      [this](const std::string& text) { options_.repair_after = ParseDuration(text); });
  add("--cluster-ca", "FILE", "signs the certificates of nodes and etcd",
      into(options_.tls.authority));
  add("--cluster-cert", "FILE", "this node's PEM certificate", into(options_.tls.certificate));
  add("--cluster-key", "FILE", "its private key", into(options_.tls.key));
  add("--import", "DIR", "copy a database into the empty cluster, and exit", into(import_from_));
  add("--export", "DIR", "back the cluster up into a directory, and exit", into(export_to_));
}

void ClusterMode::CheckOptions() const {
  const TlsFiles& tls = options_.tls;
  if (options_.address.empty()) Fail(ErrorCode::kUsage, "--etcd needs --advertise HOST:PORT");
  if (import_from_ && export_to_) Fail(ErrorCode::kUsage, "give --import or --export, not both");
  if (tls.is_used() == tls.certificate.empty() || tls.is_used() == tls.key.empty()) {
    Fail(ErrorCode::kUsage, "--cluster-ca, --cluster-cert and --cluster-key go together");
  }
  constexpr std::string_view kRemedy = "give --cluster-ca, --cluster-cert and --cluster-key";
  if (!tls.is_used() && !IsOnLoopback(options_.address)) {
    Fail(ErrorCode::kUsage, "{} is not on loopback, so nodes must use TLS; {}", options_.address,
         kRemedy);
  }
  for (const std::string& url : options_.etcd_urls) {
    if (url.starts_with("https:")) {
      if (!tls.is_used()) Fail(ErrorCode::kUsage, "{} needs TLS; {}", url, kRemedy);
    } else if (!IsOnLoopback(AddressInEtcdUrl(url))) {
      Fail(ErrorCode::kUsage, "{} is not on loopback, so etcd must be reached by https://", url);
    }
  }
}

std::unique_ptr<ClusterNode> ClusterMode::Join() const {
  if (options_.etcd_urls.empty()) {
    if (!given_.empty()) Fail(ErrorCode::kUsage, "{} needs --etcd", given_);
    return nullptr;
  }
  CheckOptions();
  const std::shared_ptr<Store> named = tool_.OpenStore();
  NodeOptions options = options_;
  options.directory = named->directory();
  options.store = dynamic_cast<Database&>(*named).options();
  options.is_observer |= moves_database();
  options.log = [&tool = tool_](const std::string& line) { tool.PrintWarning(line); };
  return ClusterNode::Start(std::move(options));
}

void ClusterMode::MoveDatabase(ClusterNode& node) const {
  if (import_from_ && !IsEmptyDatabase(*node.store()->Read())) {
    Fail(ErrorCode::kAlreadyExists,
         "the cluster is not empty; import into a new one, or drop what it has");
  }
  const BackupResult result =
      import_from_ ? Import(*node.store(), *import_from_) : BackUp(*node.store(), *export_to_);
  tool_.PrintSummary(fmt::format("copied {} files, {}, as version {}",
                                 FormatCount(result.files_copied), FormatSize(result.bytes_copied),
                                 result.version));
  if (tool_.json()) {
    JsonObject json;
    json.Add("version", result.version)
        .Add("files", result.files_copied)
        .Add("bytes", result.bytes_copied);
    WriteStdout(json.Text() + "\n");
  }
}

ClusterHooks HooksOf(ClusterNode& node) {
  ClusterHooks hooks;
  hooks.run_statement = std::bind_front(&ClusterNode::RunStatement, &node);
  hooks.compacts = [&node](const CompactionTask& task) {
    return node.Compacts(task.table_id, task.tablet_id);
  };
  hooks.leadership = std::bind_front(&ClusterNode::Leadership, &node);
  hooks.trouble = std::bind_front(&ClusterNode::Trouble, &node);
  return hooks;
}

}  // namespace stele
