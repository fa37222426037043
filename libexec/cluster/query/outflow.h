#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "libexec/cluster/query/inflow.h"

namespace stele {

// The sending end of an exchange on one node. It joins small batches, and fills messages.
class Outflow final : public Sink {
 public:
  // Gives each row's place in RowMove::to. Each thread has one of its own.
  using Router = std::function<Array<uint32_t>(const Batch& rows)>;

  // Rows come in the forms `physicals`, and their first `sent_columns` are sent. With no
  // `make_router` each goes to every receiver.
  Outflow(QueryLinks& links, Inflow& inflow, const RowMove& move, std::vector<Physical> physicals,
          size_t sent_columns, std::function<Router()> make_router);

  bool Consume(Origin origin, Batch rows) override;
  bool EndMorsel(Origin origin) override;
  void Abort() override;
  // Sends the rest, and the end.
  void Finish();

  // To other nodes.
  uint64_t rows_sent() const { return rows_sent_; }
  uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct alignas(64) Driver {
    std::vector<Batch> held;
    size_t held_rows = 0;
    Router router;
    Clock::time_point flushed = Clock::now();
  };
  // Receivers that get the same rows.
  struct Lane {
    bool has_self = false;
    NodeRanks others;
    std::mutex mutex;
    std::string message;
  };

  void Route(Driver& driver);
  void Add(Lane& lane, const Batch& rows);
  void Pack(Lane& lane, const Batch& rows);
  // Unless it has less than `least_bytes`.
  void Flush(Lane& lane, size_t least_bytes, bool is_last);
  void Reserve(NodeRank to, size_t bytes);

  QueryLinks& links_;
  Inflow& inflow_;
  const uint32_t stream_;
  const std::vector<Physical> physicals_;
  const size_t sent_columns_;
  const std::function<Router()> make_router_;
  std::vector<Driver> drivers_;
  std::vector<Lane> lanes_;
  std::atomic<uint64_t> rows_sent_{0};
  std::atomic<uint64_t> bytes_sent_{0};
};

}  // namespace stele
