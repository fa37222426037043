#include "cli/common/tool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <vector>

#include "cli/common/output.h"
#include "cli/common/quantities.h"
#include "cli/common/signals.h"
#include "libstore/base/memory.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr uint64_t kMaxThreads = 1024;
constexpr uint64_t kMinMemoryLimit = 1 << 20;

// A database file must not take the number of a standard stream that the caller closed. The
// stand-in is opened the wrong way round, so using it still fails.
void ReserveStandardStreams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

std::string EnvironmentOr(const char* variable, const char* otherwise) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string Coloured(std::string_view text, int colour) {
  if (isatty(STDERR_FILENO) == 0 || !EnvironmentOr("NO_COLOR", "").empty())
    return std::string(text);
  return fmt::format("\x1b[1;{}m{}\x1b[0m", colour, text);
}

[[noreturn]] void Exit(ExitStatus status) {
#ifdef STELE_SANITIZED
  std::exit(static_cast<int>(status));  // The leak check runs at exit.
#else
  _exit(static_cast<int>(status));  // Nothing is buffered, and the kernel frees memory faster.
#endif
}

}  // namespace

ExitStatus ExitStatusOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kUsage:
      return ExitStatus::kUsage;
    case ErrorCode::kLockTimeout:
    case ErrorCode::kConflict:
      return ExitStatus::kRetry;
    case ErrorCode::kUnknownOutcome:
      return ExitStatus::kUnknownOutcome;
    default:
      return ExitStatus::kFailed;
  }
}

JsonObject ErrorJson(const Error& error) {
  return JsonObject().Add("code", ErrorCodeName(error.code())).Add("message", error.what());
}

void Tool::Main(int argc, char** argv, const std::function<ExitStatus()>& body) {
  ReserveStandardStreams();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    Exit(ParseAndRun(arguments, body));
  } catch (const Error& error) {
    Exit(ReportFailure(error));
  } catch (const std::bad_alloc&) {
    Exit(ReportFailure(
        {ErrorCode::kOutOfMemory, "out of memory; try a lower --memory-limit or fewer --threads"}));
  } catch (const std::exception& error) {
    Exit(ReportFailure({ErrorCode::kInternal, fmt::format("internal error: {}", error.what())}));
  }
}

void Tool::AddSharedOptions() {
  directory_ = EnvironmentOr("STELE_DB", "./stele.db");
  const auto set_directory = [this](const std::string& value) {
    if (value.empty()) Fail(ErrorCode::kUsage, "the directory's name is empty");
    directory_ = value;
  };
  const auto set_memory_limit = [](const std::string& value) {
    const uint64_t bytes = ParseSize(value);
    if (bytes < kMinMemoryLimit) {
      Fail(ErrorCode::kUsage, "{} is too little; write it like 512M or 4G", FormatSize(bytes));
    }
    SetMemoryLimit(bytes);
  };
  AddOption("--db", "DIR", set_directory, "the database (default: $STELE_DB, else ./stele.db)");
  AddOption(
      "--threads", "N",
      [](const std::string& value) { SetThreadCount(ParseCount(value, 1, kMaxThreads)); },
      "threads to work on (default: all cores)");
  AddOption("--memory-limit", "SIZE", set_memory_limit, "like 512M or 4G (default: 80% of memory)");
  AddOption(
      "--lock-timeout", "T",
      [this](const std::string& value) { lock_timeout_ = ParseDuration(value); },
      "how long to wait for a lock, like 200ms or 5s (default: 60s)");
  AddFlag("--json", json_, "print one JSON document, on failure too");
  AddFlag("-q,--quiet", quiet_, "hide progress and summaries");
}

ExitStatus Tool::ParseAndRun(std::span<const std::string> arguments,
                             const std::function<ExitStatus()>& body) {
  AddSharedOptions();
  ParsedArguments parsed;
  try {
    parsed = ParseArguments(*this, arguments);
  } catch (const Error& error) {
    const auto end = std::find(arguments.begin(), arguments.end(), "--");
    json_ = std::find(arguments.begin(), end, "--json") != end;
    ReportFailure(error);
    return ExitStatus::kUsage;
  }
  subcommand_ = parsed.subcommand;
  HandleSignals(name(), json_);
  if (parsed.help || parsed.version) {
    WriteStdout(parsed.help ? HelpText(*this, subcommand_)
                            : name() + " (Stele) " STELE_VERSION "\n");
    return ExitStatus::kDone;
  }
  return body();
}

ExitStatus Tool::ReportFailure(const Error& error) const {
  PrintError(error.what());
  if (error.code() == ErrorCode::kUsage) {
    WriteStderr(fmt::format("Try '{} --help'.\n", name()));
  }
  try {
    if (json_ && print_json_failure) {
      print_json_failure(ErrorJson(error));
    } else if (json_) {
      WriteStdout(JsonObject().Add("error", ErrorJson(error)).Text() + "\n");
    }
  } catch (const Error& unwritten) {
    if (std::string_view(unwritten.what()) != error.what()) PrintError(unwritten.what());
  }
  if (error.code() == ErrorCode::kCancelled && CancellingSignal() != 0) {
    DieBySignal(CancellingSignal());
  }
  return ExitStatusOf(error.code());
}

std::shared_ptr<Store> Tool::OpenStore() const {
  return Store::Open(directory_, {.lock_timeout = lock_timeout_});
}

void Tool::PrintSummary(std::string_view text) const {
  if (!quiet_) WriteStderr(fmt::format("{}\n", text));
}

void Tool::PrintWarning(std::string_view text) const {
  constexpr int kYellow = 33;
  WriteStderr(fmt::format("{}: {} {}\n", name(), Coloured("warning:", kYellow), text));
}

void Tool::PrintError(std::string_view text) const {
  constexpr int kRed = 31;
  WriteStderr(fmt::format("{} {}\n", Coloured(name() + ":", kRed), text));
}

}  // namespace stele
