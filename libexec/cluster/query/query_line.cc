#include "libexec/cluster/query/query_line.h"

#include <utility>

#include "libexec/cluster/query/query_links.h"
#include "libexec/operators/batch_bytes.h"

namespace stele {

void QueryLine::Send(std::string message) {
  const std::lock_guard sending(sending_);
  if (call_ == nullptr) throw Error(ErrorCode::kIo, cause_of_end_);
  call_->Send(std::move(message));
}

void QueryLine::Cancel() {
  const std::lock_guard lock(mutex_);
  if (call_ != nullptr) call_->Cancel();
}

bool QueryLine::is_over() const {
  const std::lock_guard lock(mutex_);
  return call_ == nullptr;
}

void QueryLine::Listen(const std::function<void(std::string message)>& begin) {
  std::string cause = "it ended the call";
  try {
    while (std::optional<std::string> message = call_->Receive()) {
      WireReader in(*message);
      if (const auto kind = in.Get<QueryMessage>();
          kind == QueryMessage::kStart || kind == QueryMessage::kJoin) {
        begin(std::move(*message));
      } else {
        const auto query = in.Get<uint64_t>();
        Deliver(query, std::move(*message));
      }
    }
  } catch (const std::exception& error) {
    cause = error.what();
  }
  Cancel();
  std::shared_ptr<QueryLinks> user;
  NodeRank peer = 0;
  {
    const std::lock_guard sending(sending_);
    const std::lock_guard lock(mutex_);
    call_ = nullptr;
    cause_of_end_ = cause;
    if (user_) user = user_->lock();
    peer = peer_;
  }
  if (user != nullptr) user->Lose(peer, cause);
}

void QueryLine::Assign(uint64_t query, NodeRank peer) {
  const std::lock_guard lock(mutex_);
  query_ = query;
  peer_ = peer;
  user_.reset();
  early_.clear();
}

void QueryLine::Offer(const std::shared_ptr<QueryLinks>& links) {
  std::unique_lock lock(mutex_);
  if (query_ != links->query() || user_) return;
  links->Attach(peer_, shared_from_this());
  user_ = links;
  for (std::string& message : std::exchange(early_, {})) links->Dispatch(peer_, std::move(message));
  if (call_ != nullptr) return;
  const NodeRank peer = peer_;
  lock.unlock();
  links->Lose(peer, cause_of_end_);
}

void QueryLine::Deliver(uint64_t query, std::string message) {
  const std::lock_guard lock(mutex_);
  if (query_ != query) return;
  if (!user_) return early_.push_back(std::move(message));
  if (const std::shared_ptr<QueryLinks> user = user_->lock())
    user->Dispatch(peer_, std::move(message));
}

}  // namespace stele
