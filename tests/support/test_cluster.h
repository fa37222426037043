#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <thread>

#include "libexec/cluster/node.h"
#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

namespace stele {

// Waits, for a minute at most, for what happens in the background.
inline bool Eventually(const std::function<bool()>& holds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (; !holds(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

// One member of etcd on loopback, until it is destroyed.
class TestEtcd {
 public:
  const std::string& url() const { return url_; }
  void Signal(int number) { process_.Signal(number); }

 private:
  static std::string FreeUrl() {
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    Ensure(bind(listener, generic, size) == 0 && getsockname(listener, generic, &size) == 0,
           "a port is free");
    close(listener);
    return fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }

  TempDirectory directory_;
  const std::string url_ = FreeUrl();
  Process process_{{"/usr/bin/env", "etcd", "--data-dir", directory_ / "etcd",
                    "--listen-client-urls", url_, "--advertise-client-urls", url_,
                    "--listen-peer-urls", "http://127.0.0.1:0", "--heartbeat-interval", "10",
                    "--election-timeout", "100"}};
};

// Nodes in this process, which talk through gRPC and a real etcd. They are numbered from 1, and
// those that start in order get their numbers as ids.
class TestCluster {
 public:
  TestCluster(const TestEtcd& etcd, size_t nodes) {
    options.etcd_urls = {etcd.url()};
    options.address = "127.0.0.1:0";
    options.cluster = directory_.path().substr(directory_.path().rfind('/') + 1);
    for (size_t number = 1; number <= nodes; ++number) Start(number);
  }

  // With the directory that it had before, if any. The others see it a moment later.
  ClusterNode& Start(size_t number) {
    options.directory = DirectoryOf(number);
    return *(nodes_[number] = ClusterNode::Start(options));
  }
  void AwaitAgreement() const {
    for (const auto& node : nodes_) {
      Eventually([&] {
        return std::ranges::all_of(nodes_, [&](const auto& other) {
          return other.second->LiveBackends() == node.second->LiveBackends();
        });
      });
    }
  }
  void Stop(size_t number) { nodes_.erase(number); }

  ClusterNode& node(size_t number) { return *nodes_.at(number); }
  std::string DirectoryOf(size_t number) const { return directory_ / std::to_string(number); }

  NodeOptions options;  // For the nodes that start from now on.

 private:
  TempDirectory directory_;
  std::map<size_t, std::unique_ptr<ClusterNode>> nodes_;
};

}  // namespace stele
