#pragma once

#include <chrono>
#include <functional>
#include <mutex>

#include "libexec/cluster/catalog/membership.h"

namespace stele {

// Commits this node's changes to the log, each within the node's session. Threads share it freely.
class LogWriter {
 public:
  // Returns false to give up, and may be run again on a later state.
  using Change = std::function<bool(LogProposal& proposal, const NodeSession& session)>;

  LogWriter(CatalogLog& log, Membership& membership, std::chrono::milliseconds lock_timeout)
      : log_(log), membership_(membership), lock_timeout_(lock_timeout) {}

  // As Catalog::Commit, but returns nothing if `change` gave up.
  std::optional<uint64_t> TryCommit(const Change& change);
  // For the cluster's records alone.
  void ChangeCluster(
      const std::function<void(const CatalogState& records, CatalogEdit& cluster)>& change);

 private:
  // False if another entry came first.
  bool Append(const LogProposal& proposal, const NodeSession& session, Hold& turn);
  Hold TakeTurn();

  CatalogLog& log_;
  Membership& membership_;
  const std::chrono::milliseconds lock_timeout_;
  std::timed_mutex mutex_;  // Saves the node's own commits from overtaking each other.
};

}  // namespace stele
