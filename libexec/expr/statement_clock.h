#pragma once

#include <cstdint>
#include <optional>

namespace stele {

// While one lives, now() and curdate() bind to the instant of its making, on the thread that made
// it. A session holds one for each statement. They nest.
class StatementClock {
 public:
  StatementClock();
  explicit StatementClock(int64_t micros);
  StatementClock(const StatementClock&) = delete;
  StatementClock& operator=(const StatementClock&) = delete;
  ~StatementClock();

  // Microseconds since 1970 in UTC: the innermost clock's instant, or with none the system's.
  static int64_t Now();
  // How often this thread has called Now(), which tells whether some binding depended on the time.
  static uint64_t Readings();

 private:
  std::optional<int64_t> outer_;
};

}  // namespace stele
