#include "libexec/expr/statement_clock.h"

#include <chrono>
#include <utility>

namespace stele {
namespace {

thread_local std::optional<int64_t> statement_micros;
thread_local uint64_t readings = 0;

}  // namespace

StatementClock::StatementClock() : StatementClock(Now()) {}

StatementClock::StatementClock(int64_t micros) : outer_(std::exchange(statement_micros, micros)) {}

StatementClock::~StatementClock() { statement_micros = outer_; }

uint64_t StatementClock::Readings() { return readings; }

int64_t StatementClock::Now() {
  ++readings;
  if (statement_micros) return *statement_micros;
  const auto elapsed = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count();
}

}  // namespace stele
