#pragma once

#include <chrono>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "libstore/base/error.h"
#include "tests/support/process.h"

namespace stele {

// A tabletd that is ready on free ports of 127.0.0.1. Destroying it kills it. A suite that uses
// this links stele_test_process and depends on tabletd.
class Tabletd {
 public:
  explicit Tabletd(const std::string& database, const std::vector<std::string>& options = {})
      : process_(CommandFor(database, options)) {
    std::string line;
    while (!(line = process_.OutputSoFar()).ends_with('\n') && !process_.HasEnded()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    mysql_port_ = NumberAfter(line, R"("mysql_port":)");
    http_port_ = NumberAfter(line, R"("http_port":)");
  }

  const std::string& mysql_port() const { return mysql_port_; }
  const std::string& http_port() const { return http_port_; }

  // The mariadb client's command line. It prints rows with tabs between values, and no header.
  std::vector<std::string> Client(const std::vector<std::string>& options = {"-uroot"}) const {
    std::vector<std::string> command{"/usr/bin/mariadb", "--no-defaults", "-h127.0.0.1",
                                     "-P" + mysql_port_, "--batch",       "--skip-column-names"};
    command.insert(command.end(), options.begin(), options.end());
    return command;
  }

  // Runs statements as root, and returns their rows. Throws if one fails.
  std::string Sql(const std::string& statements) const {
    const ProcessResult result = Run(Client(), statements);
    if (result.status != 0) Fail(ErrorCode::kInvalid, "{}", result.err);
    return result.out;
  }

  ProcessResult Stop(int signal = SIGTERM) {
    process_.Signal(signal);
    return process_.Wait();
  }

 private:
  static std::vector<std::string> CommandFor(const std::string& database,
                                             const std::vector<std::string>& options) {
    std::vector<std::string> command{"tabletd",      "--db", database,      "--json",
                                     "--mysql-port", "0",    "--http-port", "0"};
    command.insert(command.end(), options.begin(), options.end());
    return command;
  }

  std::string NumberAfter(const std::string& line, const std::string& key) {
    const size_t at = line.find(key);
    if (at == std::string::npos) Fail(ErrorCode::kIo, "{}", process_.Wait().err);
    return std::to_string(std::stoi(line.substr(at + key.size())));
  }

  Process process_;
  std::string mysql_port_;
  std::string http_port_;
};

}  // namespace stele
