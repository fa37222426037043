#include "libexec/cluster/query/query_links.h"

#include <algorithm>
#include <chrono>

#include "libexec/operators/batch_bytes.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/time_account.h"

namespace stele {
namespace {

constexpr size_t kHeaderBytes = 1 + sizeof(uint64_t);
constexpr size_t kRowsHeaderBytes = kHeaderBytes + sizeof(uint32_t);
// Cancellation wakes nobody.
constexpr std::chrono::milliseconds kCancellationPoll{20};

}  // namespace

std::string_view RowParcel::batches() const {
  return message.empty() ? "" : std::string_view(message).substr(kRowsHeaderBytes);
}

QueryLinks::QueryLinks(Cluster& cluster, uint64_t query, std::vector<NodeId> nodes, NodeRank self,
                       size_t window_bytes)
    : cluster_(cluster),
      query_(query),
      nodes_(std::move(nodes)),
      self_(self),
      window_bytes_(window_bytes),
      links_(nodes_.size()) {}

void QueryLinks::Attach(NodeRank peer, std::shared_ptr<QueryLine> line) {
  std::unique_lock lock(mutex_);
  WireReader::Require(peer < links_.size() && links_[peer].line == nullptr);
  links_[peer].line = std::move(line);
  NoteEvent(lock);
}

NodeFailure QueryLinks::LossOf(NodeRank peer, std::string_view cause) const {
  return {nodes_[peer], ErrorCode::kIo,
          fmt::format("the query lost {}: {}", cluster_.Describe(nodes_[peer]), cause)};
}

// Even a node that has done its part says so, since its last rows may not have arrived.
void QueryLinks::Lose(NodeRank peer, std::string_view cause) {
  Fail(std::make_exception_ptr(LossOf(peer, cause)));
  if (self_ != kCoordinator && peer != kCoordinator) SendFailure();
}

void QueryLinks::Dispatch(NodeRank peer, std::string message) {
  WireReader in(message);
  const auto kind = in.Get<QueryMessage>();
  in.Take(sizeof query_);
  if (kind == QueryMessage::kFailure) {
    const auto blamed = in.Get<NodeId>();
    const ErrorCode code = std::min(in.Get<ErrorCode>(), ErrorCode::kInternal);
    return Fail(std::make_exception_ptr(
        NodeFailure(blamed, code, message.substr(message.size() - in.size()))));
  }
  if (kind == QueryMessage::kAbandon) {
    const auto first = in.Get<uint32_t>();
    return Abandon(first, in.Get<uint32_t>(), /*tells_others=*/false);
  }
  std::unique_lock lock(mutex_);
  if (kind == QueryMessage::kReport) {
    links_[peer].report = message.substr(kHeaderBytes);
    return NoteEvent(lock);
  }
  const auto stream = in.Get<uint32_t>();
  if (IsAbandonedLocked(stream)) return;
  Channel& channel = channels_[{stream, peer}];
  if (kind == QueryMessage::kTaken) {
    channel.unanswered_bytes -= std::min<size_t>(channel.unanswered_bytes, in.Get<uint64_t>());
    return NoteEvent(lock);
  }
  WireReader::Require(kind == QueryMessage::kRows || kind == QueryMessage::kLastRows);
  channel.has_ended = kind == QueryMessage::kLastRows;
  const size_t bytes = message.size();
  if (in.size() != 0) channel.arrived.push_back({.message = std::move(message), .bytes = bytes});
  NoteEvent(lock);
}

void QueryLinks::Send(NodeRank peer, std::string message) {
  std::unique_lock lock(mutex_);
  while (links_[peer].line == nullptr) {
    if (failure_) std::rethrow_exception(failure_);
    const uint64_t seen = events_;
    lock.unlock();
    AwaitEvent(seen);
    lock.lock();
  }
  QueryLine& line = *links_[peer].line;
  lock.unlock();
  bytes_sent_ += message.size();
  try {
    line.Send(std::move(message));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    throw LossOf(peer, error.what());
  }
}

bool QueryLinks::Close() {
  std::unique_lock lock(mutex_);
  const bool is_complete = !failure_ && !has_cut_others_short_;
  owes_failure_ = false;
  lock.unlock();
  Fail(std::make_exception_ptr(Error(ErrorCode::kCancelled, "cancelled: the query is over")));
  return is_complete;
}

void QueryLinks::Fail(const std::exception_ptr& failure) {
  std::unique_lock lock(mutex_);
  if (failure_) return;
  failure_ = failure;
  cancellation_.Request("cancelled: the query failed");
  NoteEvent(lock);
}

void QueryLinks::SendFailure() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(owes_failure_, false)) return;
  const std::exception_ptr failure = failure_;
  lock.unlock();
  const NodeId own = nodes_[self_];
  std::string message;
  try {
    std::rethrow_exception(failure);
  } catch (const NodeFailure& error) {
    message =
        MakeQueryMessage(QueryMessage::kFailure, query_, error.node(), error.code()) + error.what();
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::kCorruption) cluster_.ReportDamage(error);
    const bool is_of_node =
        code == ErrorCode::kIo || code == ErrorCode::kCorruption || code == ErrorCode::kOutOfMemory;
    message = MakeQueryMessage(QueryMessage::kFailure, query_, own, code) +
              (is_of_node ? cluster_.Describe(own) + ": " : "") + error.what();
  } catch (const std::exception& error) {
    message = MakeQueryMessage(QueryMessage::kFailure, query_, own, ErrorCode::kInternal) +
              cluster_.Describe(own) + ": " + error.what();
  }
  try {
    Send(kCoordinator, std::move(message));
  } catch (const std::exception&) {
    links_[kCoordinator].line->Cancel();  // So that it learns at least that this node is lost.
  }
}

uint64_t QueryLinks::EventCount() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return events_;
}

void QueryLinks::AwaitEvent(uint64_t seen) {
  const ChargeTime waiting(nullptr);
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kCancellationPoll, [&] { return events_ != seen; }))
    ThrowIfCancelled();
}

void QueryLinks::NoteEvent() {
  std::unique_lock lock(mutex_);
  NoteEvent(lock);
}

void QueryLinks::NoteEvent(std::unique_lock<std::mutex>& lock) {
  ++events_;
  lock.unlock();
  changed_.notify_all();
}

std::string QueryLinks::BeginRows(uint32_t stream) const {
  return MakeQueryMessage(QueryMessage::kRows, query_, stream);
}

bool QueryLinks::TryToReserve(uint32_t stream, NodeRank to, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (IsAbandonedLocked(stream)) return true;
  Channel& channel = channels_[{stream, to}];
  if (channel.unanswered_bytes >= window_bytes_) return false;
  channel.unanswered_bytes += bytes;
  return true;
}

void QueryLinks::SendRows(NodeRank to, std::string message, bool are_last) {
  if (are_last) message[0] = static_cast<char>(QueryMessage::kLastRows);
  Send(to, std::move(message));
}

void QueryLinks::SendOwnRows(uint32_t stream, RowParcel parcel) {
  std::unique_lock lock(mutex_);
  if (IsAbandonedLocked(stream)) return;
  channels_[{stream, self_}].arrived.push_back(std::move(parcel));
  NoteEvent(lock);
}

void QueryLinks::EndOwnRows(uint32_t stream) {
  const std::lock_guard lock(mutex_);
  channels_[{stream, self_}].has_ended = true;
}

std::optional<RowParcel> QueryLinks::Take(uint32_t stream, NodeRank from) {
  std::unique_lock lock(mutex_);
  const auto found = channels_.find({stream, from});
  if (found == channels_.end() || found->second.arrived.empty()) return std::nullopt;
  Channel& channel = found->second;
  RowParcel parcel = std::move(channel.arrived.front());
  channel.arrived.pop_front();
  if (from == self_) {
    channel.unanswered_bytes -= parcel.bytes;
    NoteEvent(lock);
  } else if ((channel.taken_bytes += parcel.bytes) >= window_bytes_ / 2 && !channel.has_ended) {
    const uint64_t taken = std::exchange(channel.taken_bytes, 0);
    lock.unlock();
    Send(from, MakeQueryMessage(QueryMessage::kTaken, query_, stream, taken));
  }
  return parcel;
}

size_t QueryLinks::ArrivedBytes(uint32_t stream) {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (auto at = channels_.lower_bound({stream, 0});
       at != channels_.end() && at->first.first == stream; ++at) {
    for (const RowParcel& parcel : at->second.arrived) bytes += parcel.bytes;
  }
  return bytes;
}

bool QueryLinks::HasEnded(uint32_t stream, NodeRank from) {
  const std::lock_guard lock(mutex_);
  return channels_[{stream, from}].has_ended;
}

bool QueryLinks::IsExhausted(uint32_t stream, NodeRank from) {
  const std::lock_guard lock(mutex_);
  if (IsAbandonedLocked(stream)) return true;
  const auto found = channels_.find({stream, from});
  return found != channels_.end() && found->second.has_ended && found->second.arrived.empty();
}

void QueryLinks::Abandon(uint32_t first_stream, uint32_t end_stream, bool tells_others) {
  if (first_stream >= end_stream) return;
  std::unique_lock lock(mutex_);
  has_cut_others_short_ |= tells_others;
  abandoned_.emplace_back(first_stream, end_stream);
  channels_.erase(channels_.lower_bound({first_stream, 0}), channels_.lower_bound({end_stream, 0}));
  NoteEvent(lock);
  for (NodeRank peer = 0; tells_others && peer < nodes_.size(); ++peer) {
    if (peer != self_)
      Send(peer, MakeQueryMessage(QueryMessage::kAbandon, query_, first_stream, end_stream));
  }
}

bool QueryLinks::IsAbandoned(uint32_t stream) {
  const std::lock_guard lock(mutex_);
  return IsAbandonedLocked(stream);
}

bool QueryLinks::IsAbandonedLocked(uint32_t stream) const {
  return std::ranges::any_of(abandoned_, [&](const auto& range) {
    return stream >= range.first && stream < range.second;
  });
}

void QueryLinks::SendReport(std::string_view report) {
  Send(kCoordinator, MakeQueryMessage(QueryMessage::kReport, query_).append(report));
}

std::string QueryLinks::AwaitReport(NodeRank from) {
  for (;;) {
    const uint64_t seen = EventCount();
    if (const std::lock_guard lock(mutex_); links_[from].report) return *links_[from].report;
    AwaitEvent(seen);
  }
}

}  // namespace stele
