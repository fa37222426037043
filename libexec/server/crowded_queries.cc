#include "libexec/server/crowded_queries.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "libstore/base/cancellation.h"
#include "libstore/base/memory.h"

namespace stele {
namespace {

constexpr int kMostTries = 3;
constexpr std::chrono::milliseconds kPoll{10};
constexpr std::chrono::seconds kLongestWaitForRoom{30};

// Holds the columns back until the first rows, or the end.
class LateResults final : public ResultWriter {
 public:
  explicit LateResults(ResultWriter& out) : out_(out) {}

  bool has_begun() const { return has_begun_; }

  void Begin(const std::vector<ResultColumn>& columns) override { columns_ = columns; }
  void Write(const Batch& rows) override { Begun().Write(rows); }
  void End() override { Begun().End(); }

 private:
  ResultWriter& Begun() {
    if (!std::exchange(has_begun_, true)) out_.Begin(columns_);
    return out_;
  }

  ResultWriter& out_;
  std::vector<ResultColumn> columns_;
  bool has_begun_ = false;
};

bool AreOthersRunning(const ActivityList& activities) {
  const auto is_running = [](const auto& activity) {
    return activity->status().statement.has_value();
  };
  return std::ranges::count_if(activities.All(), is_running) > 1;
}

void Pause() {
  ThrowIfCancelled();
  std::this_thread::sleep_for(kPoll);
}

}  // namespace

StatementResult ExecuteInCrowd(const ast::QueryStatement& query, const StatementContext& context,
                               const ServerContext& server) {
  LateResults results(context.results);
  static std::mutex retrying;  // Like the memory limit, it is the process's.
  std::unique_lock turn(retrying, std::defer_lock);
  for (int tries = 1;; ++tries) {
    const uint64_t ended_before = server.metrics.query_microseconds;
    try {
      return Execute(query,
                     {context.text, context.store, context.scope, results, context.transaction});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kOutOfMemory || results.has_begun() || tries == kMostTries ||
          (!AreOthersRunning(server.activities) &&
           server.metrics.query_microseconds == ended_before)) {
        throw;
      }
    }
    while (!turn.owns_lock() && !turn.try_lock()) Pause();
    const auto end = std::chrono::steady_clock::now() + kLongestWaitForRoom;
    while (MemoryInUse() > MemoryLimit() / 2 && std::chrono::steady_clock::now() < end) Pause();
  }
}

}  // namespace stele
