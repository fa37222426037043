#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace stele {

// The bad rows of the latest Stream Loads that had any. Threads share it freely.
class ErrorLogs {
 public:
  static constexpr std::string_view kPath = "/api/_load_error_log";
  static constexpr size_t kMostBytesEach = 256 << 10;

  // Returns a name that nobody can guess, since whoever has it may read the log.
  std::string Add(std::string lines);
  std::optional<std::string> Find(std::string_view name) const;

 private:
  static constexpr size_t kKept = 100;

  mutable std::mutex mutex_;
  std::deque<std::pair<std::string, std::string>> newest_first_;
};

}  // namespace stele
