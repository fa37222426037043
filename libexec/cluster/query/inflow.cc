#include "libexec/cluster/query/inflow.h"

#include <algorithm>
#include <utility>

#include "libexec/operators/batch_bytes.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

// A sink is told its morsels in advance, so they come in rounds of this many.
constexpr size_t kRoundTurns = 256;
// Less is not worth waking a thread for.
constexpr size_t kBytesWorthThreads = size_t{64} << 10;

}  // namespace

Inflow::Inflow(QueryLinks& links, Inflow* outer, const RowMove& move,
               std::vector<Physical> physicals, size_t out_columns, std::vector<SortKey> order,
               const Pipeline& out)
    : links_(links),
      outer_(outer),
      stream_(move.stream),
      senders_(IsAmongRanks(links.self(), move.to) ? move.from : NodeRanks()),
      physicals_(std::move(physicals)),
      out_columns_(out_columns),
      out_(out),
      drivers_(out.sink().takes_one_driver() ? 1 : ThreadCount()) {
  if (move.kind == RowMove::Kind::kMerge) merge_.emplace(senders_.size(), std::move(order));
  for (size_t number = drivers_.size(); number-- > 0;) idle_.push_back(number);
}

void Inflow::Drain() {
  while (PassOnSome()) {
  }
}

void Inflow::DrainUntil(const std::function<bool()>& is_done) {
  for (;;) {
    const uint64_t seen = links_.EventCount();
    if (is_done()) return;
    Inflow* busy = this;
    while (busy != nullptr && !busy->PassOnSome()) busy = busy->outer_;
    if (busy == nullptr) links_.AwaitEvent(seen);
  }
}

bool Inflow::Finish() {
  DrainUntil([&] {
    if (links_.ArrivedBytes(stream_) >= kBytesWorthThreads) {
      ParallelFor(drivers_.size(), [&](size_t /*thread*/) { Drain(); });
    }
    return IsExhausted();
  });
  return out_wants_more_;
}

bool Inflow::IsExhausted() {
  if (links_.IsAbandoned(stream_)) return true;
  return std::ranges::all_of(senders_,
                             [&](NodeRank from) { return links_.IsExhausted(stream_, from); }) &&
         (!merge_ || merge_->empty());
}

bool Inflow::PassOnSome() {
  std::optional<Turn> turn = TakeTurn();
  if (!turn) return false;
  bool wants_more = false;
  try {
    wants_more = Drive(*turn);
  } catch (...) {
    links_.Fail(std::current_exception());
    out_.sink().Abort();
    throw;
  }
  {
    const std::lock_guard lock(mutex_);
    out_wants_more_ &= wants_more;
    idle_.push_back(turn->driver);
  }
  links_.NoteEvent();
  return true;
}

std::optional<Inflow::Turn> Inflow::TakeTurn() {
  ThrowIfCancelled();
  const std::lock_guard lock(mutex_);
  Turn turn{.morsel = turns_ % kRoundTurns};
  if (idle_.size() < (turn.morsel == 0 ? drivers_.size() : 1)) return std::nullopt;
  // Rows that nobody wants are taken all the same, or their senders would wait.
  do {
    if (!TakeRows(turn)) return std::nullopt;
  } while (!out_wants_more_);
  if (turn.morsel == 0) out_.sink().BeginSource(kRoundTurns);
  ++turns_;
  turn.driver = idle_.back();
  idle_.pop_back();
  return turn;
}

bool Inflow::TakeRows(Turn& turn) {
  for (size_t i = 0; i < senders_.size(); ++i) {
    if (!merge_) {
      turn.parcel = links_.Take(stream_, senders_[(turns_ + i) % senders_.size()]);
      if (turn.parcel) return true;
    } else if (!merge_->HasRowsOf(i)) {
      std::optional<RowParcel> parcel = links_.Take(stream_, senders_[i]);
      if (parcel) {
        merge_->Add(i, Unpack(std::move(*parcel)));
      } else if (!links_.IsExhausted(stream_, senders_[i])) {
        return false;
      }
    }
  }
  if (!merge_ || merge_->empty()) return false;
  turn.merged = merge_->Next();
  return true;
}

bool Inflow::Drive(Turn& turn) {
  std::unique_ptr<Pipeline::Driver>& driver = drivers_[turn.driver];
  if (!driver) driver = std::make_unique<Pipeline::Driver>(out_, turn.driver);
  driver->BeginMorsel(turn.morsel);
  for (Batch& rows : turn.parcel ? Unpack(std::move(*turn.parcel)) : std::vector{turn.merged}) {
    rows.columns.resize(out_columns_);
    for (size_t first = 0; first < rows.rows; first += kBatchRows) {
      if (!driver->input().Push(rows.Slice(first, std::min(kBatchRows, rows.rows - first))))
        return false;
    }
  }
  return driver->EndMorsel();
}

std::vector<Batch> Inflow::Unpack(RowParcel parcel) const {
  if (parcel.own.rows != 0) return {std::move(parcel.own)};
  std::vector<Batch> batches;
  for (WireReader in(parcel.batches()); in.size() != 0;) {
    WireReader::Require(std::ranges::equal(batches.emplace_back(ReadBatch(in)).columns, physicals_,
                                           {}, &Column::physical));
  }
  return batches;
}

}  // namespace stele
