#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "cli/common/command.h"
#include "libexec/formats/json_text.h"
#include "libstore/base/error.h"
#include "libstore/table/store.h"

namespace stele {

enum class ExitStatus {
  kDone = 0,
  kFailed = 1,
  kUsage = 2,
  kCheckFailed = 3,
  kRetry = 4,
  kUnknownOutcome = 5,
};

ExitStatus ExitStatusOf(ErrorCode code);

// A program's command line and life. Its main declares what it takes and calls Main:
//
//   Tool tool("loadtool", "put rows in a table", "  loadtool orders orders.csv\n");
//   tool.AddOperand("TABLE", table);
//   tool.Main(argc, argv, [&] { ...; return ExitStatus::kDone; });
class Tool : public Command {
 public:
  using Command::Command;

  // Adds the options that all tools share, parses, handles signals, runs `body`, reports what it
  // throws, and ends the process without running destructors outside `body`.
  [[noreturn]] void Main(int argc, char** argv, const std::function<ExitStatus()>& body);

  bool quiet() const { return quiet_; }
  bool json() const { return json_; }
  const Command* subcommand() const { return subcommand_; }
  std::shared_ptr<Store> OpenStore() const;

  // Each writes a line to stderr. --quiet hides summaries alone.
  void PrintSummary(std::string_view text) const;
  void PrintWarning(std::string_view text) const;
  void PrintError(std::string_view text) const;

  // With --json, prints the document for a failure, given its `error` member. By default that is an
  // object with no other member.
  std::function<void(const JsonObject& error)> print_json_failure;

 private:
  void AddSharedOptions();
  ExitStatus ParseAndRun(std::span<const std::string> arguments,
                         const std::function<ExitStatus()>& body);
  ExitStatus ReportFailure(const Error& error) const;

  std::string directory_;
  std::chrono::milliseconds lock_timeout_{60'000};
  bool quiet_ = false;
  bool json_ = false;
  const Command* subcommand_ = nullptr;
};

// The `error` member of a JSON document: `code` and `message`.
JsonObject ErrorJson(const Error& error);

}  // namespace stele
