#include "libexec/cluster/query/query_links.h"

#include <algorithm>
#include <chrono>

#include "libexec/operators/batch_bytes.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/time_account.h"

namespace stele {
namespace {

// A message's first byte. Its fields follow.
enum class MessageKind : char {
  kRows,      // The stream; batches.
  kLastRows,  // The same.
  kTaken,     // The stream; bytes.
  kAbandon,   // The first stream, and the end.
  kFailure,   // The node to blame; the code; the text.
  kReport,
};

constexpr size_t kRowsHeaderBytes = 1 + sizeof(uint32_t);
// Cancellation wakes nobody.
constexpr std::chrono::milliseconds kCancellationPoll{20};

std::string MessageOf(MessageKind kind, const auto&... numbers) {
  std::string message(1, static_cast<char>(kind));
  (message.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return message;
}

}  // namespace

std::string_view RowParcel::batches() const {
  return message.empty() ? "" : std::string_view(message).substr(kRowsHeaderBytes);
}

QueryLinks::QueryLinks(Cluster& cluster, std::vector<NodeId> nodes, NodeRank self,
                       size_t window_bytes)
    : cluster_(cluster),
      nodes_(std::move(nodes)),
      self_(self),
      window_bytes_(window_bytes),
      links_(nodes_.size()) {}

void QueryLinks::Attach(NodeRank peer, Call& call) {
  WireReader::Require(peer < links_.size());
  const std::lock_guard sending(links_[peer].sending);
  std::unique_lock lock(mutex_);
  WireReader::Require(links_[peer].call == nullptr);
  links_[peer].call = &call;
  if (is_closed_) call.Cancel();
  NoteEvent(lock);
}

void QueryLinks::Listen(NodeRank peer) {
  Link& link = links_[peer];
  try {
    for (;;) {
      std::optional<std::string> message;
      try {
        message = link.call->Receive();
      } catch (const Error& error) {
        ThrowLost(peer, error.what());
      }
      if (!message) ThrowLost(peer, "it ended the call");
      Dispatch(peer, std::move(*message));
    }
  } catch (...) {
    Fail(std::current_exception());
  }
  link.call->Cancel();
  const std::lock_guard sending(link.sending);
  const std::lock_guard lock(mutex_);
  link.call = nullptr;
}

void QueryLinks::ThrowLost(NodeRank peer, std::string_view cause) const {
  throw NodeFailure(nodes_[peer], ErrorCode::kIo,
                    fmt::format("the query lost {}: {}", cluster_.Describe(nodes_[peer]), cause));
}

void QueryLinks::Dispatch(NodeRank peer, std::string message) {
  WireReader in(message);
  const auto kind = in.Get<MessageKind>();
  if (kind == MessageKind::kFailure) {
    const auto blamed = in.Get<NodeId>();
    const ErrorCode code = std::min(in.Get<ErrorCode>(), ErrorCode::kInternal);
    return Fail(std::make_exception_ptr(
        NodeFailure(blamed, code, message.substr(message.size() - in.size()))));
  }
  if (kind == MessageKind::kAbandon) {
    const auto first = in.Get<uint32_t>();
    return Abandon(first, in.Get<uint32_t>(), /*tells_others=*/false);
  }
  std::unique_lock lock(mutex_);
  if (kind == MessageKind::kReport) {
    links_[peer].report = message.substr(1);
    return NoteEvent(lock);
  }
  const auto stream = in.Get<uint32_t>();
  if (IsAbandonedLocked(stream)) return;
  Channel& channel = channels_[{stream, peer}];
  if (kind == MessageKind::kTaken) {
    channel.unanswered_bytes -= std::min<size_t>(channel.unanswered_bytes, in.Get<uint64_t>());
    return NoteEvent(lock);
  }
  WireReader::Require(kind == MessageKind::kRows || kind == MessageKind::kLastRows);
  channel.has_ended = kind == MessageKind::kLastRows;
  const size_t bytes = message.size();
  if (in.size() != 0) channel.arrived.push_back({.message = std::move(message), .bytes = bytes});
  NoteEvent(lock);
}

void QueryLinks::Send(NodeRank peer, std::string message) {
  Link& link = links_[peer];
  std::unique_lock sending(link.sending);
  while (link.call == nullptr) {  // That node is yet to call this one, or is lost.
    const uint64_t seen = EventCount();
    sending.unlock();
    AwaitEvent(seen);
    sending.lock();
  }
  SendOn(*link.call, peer, std::move(message));
}

void QueryLinks::SendOn(Call& call, NodeRank peer, std::string message) {
  bytes_sent_ += message.size();
  try {
    call.Send(std::move(message));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
    ThrowLost(peer, error.what());
  }
}

void QueryLinks::Close() {
  Fail(std::make_exception_ptr(Error(ErrorCode::kCancelled, "cancelled: the query is over")));
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (const Link& link : links_) {
    if (link.call != nullptr) link.call->Cancel();
  }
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
  if (is_closed_) return;
  const std::exception_ptr failure = failure_;
  lock.unlock();
  const NodeId own = nodes_[self_];
  std::string message;
  try {
    std::rethrow_exception(failure);
  } catch (const NodeFailure& error) {
    message = MessageOf(MessageKind::kFailure, error.node(), error.code()) + error.what();
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::kCorruption) cluster_.ReportDamage(error);
    const bool is_of_node =
        code == ErrorCode::kIo || code == ErrorCode::kCorruption || code == ErrorCode::kOutOfMemory;
    message = MessageOf(MessageKind::kFailure, own, code) +
              (is_of_node ? cluster_.Describe(own) + ": " : "") + error.what();
  } catch (const std::exception& error) {
    message = MessageOf(MessageKind::kFailure, own, ErrorCode::kInternal) + cluster_.Describe(own) +
              ": " + error.what();
  }
  try {
    Send(kCoordinator, std::move(message));
  } catch (const std::exception&) {
    Close();  // The coordinator learns that this node is lost.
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

std::string QueryLinks::BeginRows(uint32_t stream) { return MessageOf(MessageKind::kRows, stream); }

bool QueryLinks::TryToReserve(uint32_t stream, NodeRank to, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (IsAbandonedLocked(stream)) return true;
  Channel& channel = channels_[{stream, to}];
  if (channel.unanswered_bytes >= window_bytes_) return false;
  channel.unanswered_bytes += bytes;
  return true;
}

void QueryLinks::SendRows(NodeRank to, std::string message, bool are_last) {
  if (are_last) message[0] = static_cast<char>(MessageKind::kLastRows);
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
    Send(from, MessageOf(MessageKind::kTaken, stream, taken));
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

bool QueryLinks::IsExhausted(uint32_t stream, NodeRank from) {
  const std::lock_guard lock(mutex_);
  if (IsAbandonedLocked(stream)) return true;
  const auto found = channels_.find({stream, from});
  return found != channels_.end() && found->second.has_ended && found->second.arrived.empty();
}

void QueryLinks::Abandon(uint32_t first_stream, uint32_t end_stream, bool tells_others) {
  if (first_stream >= end_stream) return;
  std::unique_lock lock(mutex_);
  abandoned_.emplace_back(first_stream, end_stream);
  channels_.erase(channels_.lower_bound({first_stream, 0}), channels_.lower_bound({end_stream, 0}));
  NoteEvent(lock);
  for (NodeRank peer = 0; tells_others && peer < nodes_.size(); ++peer) {
    if (peer != self_) Send(peer, MessageOf(MessageKind::kAbandon, first_stream, end_stream));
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
  Send(kCoordinator, MessageOf(MessageKind::kReport).append(report));
}

std::string QueryLinks::AwaitReport(NodeRank from) {
  for (;;) {
    const uint64_t seen = EventCount();
    if (const std::lock_guard lock(mutex_); links_[from].report) return *links_[from].report;
    AwaitEvent(seen);
  }
}

}  // namespace stele
