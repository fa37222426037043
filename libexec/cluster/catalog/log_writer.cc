#include "libexec/cluster/catalog/log_writer.h"

#include "libstore/base/cancellation.h"

namespace stele {
namespace {

// While this lock is held or wanted, only its holder commits, so a slow commit cannot starve.
// No table has its number.
constexpr uint64_t kTurnLock = 0;
constexpr int kLossesBeforeTurn = 3;

}  // namespace

Hold LogWriter::TakeTurn() {
  return membership_.locks().Acquire(kTurnLock, lock_timeout_, "the cluster's catalog");
}

std::optional<uint64_t> LogWriter::TryCommit(const Change& change) {
  std::unique_lock lock(mutex_, std::defer_lock);
  // ThreadSanitizer knows only the wait by this clock.
  if (!lock.try_lock_until(std::chrono::system_clock::now() + lock_timeout_)) {
    Fail(ErrorCode::kLockTimeout, "other commits have kept the catalog for {} ms; try again",
         lock_timeout_.count());
  }
  Hold turn;
  for (int losses = 0;; ++losses) {
    if (losses >= kLossesBeforeTurn && turn == nullptr) turn = TakeTurn();
    const NodeSession session = membership_.lease().ForCommit();
    LogProposal proposal(log_.Refresh());
    if (!change(proposal, session)) return std::nullopt;
    if (proposal.empty()) return proposal.version();
    ThrowIfCancelled();
    if (Append(proposal, session, turn)) return proposal.version();
  }
}

bool LogWriter::Append(const LogProposal& proposal, const NodeSession& session, Hold& turn) {
  NodeLease& lease = membership_.lease();
  bool is_in_doubt = false;
  try {
    for (;;) {
      std::vector<EtcdCondition> conditions{lease.StillLasts(session)};
      if (turn == nullptr) conditions.push_back(EtcdLocks::IsFree(kTurnLock));
      const CatalogLog::Outcome outcome = log_.Append(proposal, conditions, is_in_doubt);
      if (outcome != CatalogLog::Outcome::kRefused) {
        return outcome == CatalogLog::Outcome::kAppended;
      }
      membership_.CallRoll();
      const bool has_ended = lease.Current().created != session.created;
      if (has_ended || turn != nullptr) {
        Fail(ErrorCode::kConflict,
             "this node lost its lease in etcd, and with it its locks; try again");
      }
      turn = TakeTurn();
      if (!is_in_doubt) return false;
    }
  } catch (const Error& failure) {
    if (!is_in_doubt) throw;
    lease.Abandon(session);
    Fail(ErrorCode::kUnknownOutcome,
         "the commit may or may not have been stored: {}; retry it under the same label",
         failure.what());
  }
}

void LogWriter::ChangeCluster(
    const std::function<void(const CatalogState& records, CatalogEdit& cluster)>& change) {
  TryCommit([&](LogProposal& proposal, const NodeSession&) {
    change(*proposal.base.records, proposal.cluster);
    return true;
  });
}

}  // namespace stele
