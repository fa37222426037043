#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace stele {

enum class ErrorCode : uint8_t {
  kUsage,           // The command line is wrong.
  kSyntax,          // The SQL does not parse.
  kInvalid,         // A well-formed request breaks a rule: wrong types, a bad schema.
  kUnsupported,     // A feature that Stele refuses by name.
  kNotFound,        // No such database, table, column, function or file.
  kAlreadyExists,   // The name or label is taken.
  kBadInput,        // A row or value cannot be stored.
  kOverflow,        // A result does not fit its type.
  kLimitExceeded,   // Input past a documented limit.
  kOutOfMemory,     // The memory budget is spent.
  kCorruption,      // A stored file is damaged.
  kIo,              // The operating system refused.
  kLockTimeout,     // Nothing changed; worth retrying.
  kConflict,        // Another writer won. Nothing changed; worth retrying.
  kUnknownOutcome,  // The commit's sync failed, so it may or may not be visible.
  kCancelled,
  kInternal,  // A fault in Stele itself.
};

// The code's stable name in JSON output, such as "bad_input".
std::string_view ErrorCodeName(ErrorCode code);

// The one exception type. A message says where, what was found and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

[[noreturn]] void ThrowFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args);

// Throws an Error. Out of line, so that callers' hot loops stay small.
template <typename... Args>
[[noreturn]] void Fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(code, format, fmt::make_format_args(args...));
}

// Checks one of Stele's own invariants, in every build. User input must never trip it.
inline void Ensure(bool holds, const char* invariant) {
  if (!holds) [[unlikely]] {
    Fail(ErrorCode::kInternal, "internal error: expected that {}", invariant);
  }
}

}  // namespace stele
