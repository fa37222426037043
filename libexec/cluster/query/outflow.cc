#include "libexec/cluster/query/outflow.h"

#include <algorithm>
#include <utility>

#include "libexec/expr/aggregates/state_charge.h"
#include "libexec/operators/batch_bytes.h"
#include "libexec/operators/key_table.h"
#include "libexec/pipeline/concatenate.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr size_t kMessageBytes = size_t{256} << 10;
constexpr size_t kMostBatchTextBytes = size_t{4} << 20;
// Each may keep far more text alive than its own.
constexpr size_t kMostHeldBatches = 32;
// Rows are held back no longer, since a LIMIT or a client may be waiting for them.
constexpr std::chrono::milliseconds kLongestHold{20};

}  // namespace

Outflow::Outflow(QueryLinks& links, Inflow& inflow, const RowMove& move,
                 std::vector<Physical> physicals, size_t sent_columns,
                 std::function<Router()> make_router)
    : links_(links),
      inflow_(inflow),
      stream_(move.stream),
      physicals_(std::move(physicals)),
      sent_columns_(sent_columns),
      make_router_(std::move(make_router)),
      drivers_(ThreadCount()),
      lanes_(make_router_ ? move.to.size() : 1) {
  for (size_t place = 0; place < move.to.size(); ++place) {
    Lane& lane = lanes_[make_router_ ? place : 0];
    lane.message = links_.BeginRows(stream_);
    if (move.to[place] == links.self()) {
      lane.has_self = true;
    } else {
      lane.others.push_back(move.to[place]);
    }
  }
}

bool Outflow::Consume(Origin origin, Batch rows) {
  Driver& driver = drivers_[origin.driver];
  driver.held_rows += rows.rows;
  driver.held.push_back(std::move(rows));
  const bool stays = lanes_.size() == 1 && lanes_[0].others.empty();
  if (!stays && driver.held_rows < kBatchRows / 2 && driver.held.size() < kMostHeldBatches)
    return true;
  Route(driver);
  inflow_.Drain();
  return !links_.IsAbandoned(stream_);
}

bool Outflow::EndMorsel(Origin origin) {
  Driver& driver = drivers_[origin.driver];
  if (const Clock::time_point now = Clock::now(); now - driver.flushed > kLongestHold) {
    driver.flushed = now;
    Route(driver);
    for (Lane& lane : lanes_) Flush(lane, links_.BeginRows(stream_).size() + 1, false);
  }
  inflow_.Drain();
  links_.EventCount();  // Throws if another node has failed.
  return !links_.IsAbandoned(stream_);
}

void Outflow::Abort() { links_.Fail(std::current_exception()); }

void Outflow::Finish() {
  if (links_.IsAbandoned(stream_)) return;
  for (Driver& driver : drivers_) Route(driver);
  for (Lane& lane : lanes_) Flush(lane, 0, /*is_last=*/true);
  links_.EndOwnRows(stream_);
}

void Outflow::Route(Driver& driver) {
  if (driver.held.empty()) return;
  Batch rows = driver.held.size() == 1 ? std::move(driver.held[0])
                                       : ConcatenateKeepingDictionaries(driver.held, physicals_);
  driver.held.clear();
  driver.held_rows = 0;
  if (!make_router_) {
    rows.columns.resize(sent_columns_);
    return Add(lanes_[0], rows);
  }
  if (!driver.router) driver.router = make_router_();
  const RowGroups groups = GroupRows(driver.router(rows), lanes_.size());
  rows.columns.resize(sent_columns_);
  for (size_t place = 0; place < lanes_.size(); ++place) {
    const RowSpan chosen = groups[place];
    if (!chosen.empty())
      Add(lanes_[place], chosen.size() == rows.rows ? rows : rows.Gather(chosen));
  }
}

void Outflow::Add(Lane& lane, const Batch& rows) {
  if (!lane.others.empty()) Pack(lane, rows);
  if (!lane.has_self) return;
  const size_t bytes = rows.EstimateBytes() + sizeof(RowParcel);
  Reserve(links_.self(), bytes);
  links_.SendOwnRows(stream_, {.own = rows, .bytes = bytes});
}

void Outflow::Pack(Lane& lane, const Batch& rows) {
  size_t text_bytes = 0;
  for (const Column& column : rows.columns) text_bytes += TextBytesOf(column);
  if (rows.rows > kBatchRows || (rows.rows > 1 && text_bytes > kMostBatchTextBytes)) {
    Pack(lane, rows.Slice(0, rows.rows / 2));
    return Pack(lane, rows.Slice(rows.rows / 2, rows.rows - rows.rows / 2));
  }
  if (text_bytes > kMaxMessageBytes - kMostBatchTextBytes) {
    Fail(ErrorCode::kLimitExceeded, "a row of {} bytes cannot move between nodes; the limit is {}",
         text_bytes, kMaxMessageBytes - kMostBatchTextBytes);
  }
  ByteWriter bytes;
  WriteBatch(rows, bytes);
  rows_sent_ += rows.rows * lane.others.size();
  {
    const std::lock_guard lock(lane.mutex);
    lane.message += TextOf(bytes);
  }
  Flush(lane, std::min(kMessageBytes, links_.window_bytes() / 4), /*is_last=*/false);
}

void Outflow::Flush(Lane& lane, size_t least_bytes, bool is_last) {
  std::unique_lock lock(lane.mutex);
  if (lane.others.empty() || lane.message.size() < least_bytes) return;
  std::string message = std::exchange(lane.message, links_.BeginRows(stream_));
  lock.unlock();
  bytes_sent_ += message.size() * lane.others.size();
  for (const NodeRank to : std::span(lane.others).first(lane.others.size() - 1)) {
    Reserve(to, message.size());
    links_.SendRows(to, message, is_last);
  }
  Reserve(lane.others.back(), message.size());
  links_.SendRows(lane.others.back(), std::move(message), is_last);
}

void Outflow::Reserve(NodeRank to, size_t bytes) {
  inflow_.DrainUntil([&] { return links_.TryToReserve(stream_, to, bytes); });
}

}  // namespace stele
