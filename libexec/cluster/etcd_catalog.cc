#include "libexec/cluster/etcd_catalog.h"

#include <thread>

#include "libstore/base/cancellation.h"

namespace stele {
namespace {

// For replicas that are alive, but are catching up or did not answer.
constexpr std::chrono::seconds kWaitForReplicas{15};
constexpr std::chrono::milliseconds kPauseForReplicas{100};

std::vector<BackendState> BackendsTakingReplicas(const CatalogState& cluster, const Roll& roll) {
  std::vector<BackendState> backends;
  for (const wire::Member& member : ListMembers(cluster)) {
    if (TakesReplicas(member)) backends.push_back({member.id(), roll.live.contains(member.id())});
  }
  return backends;
}

}  // namespace

PinnedState EtcdCatalog::Read() {
  // The sweeper trusts what it reads to hold all that a failed writer may have committed.
  peers_.membership.lease().RevokeAbandoned();
  peers_.log.Refresh();
  return peers_.membership.Pin();
}

Hold EtcdCatalog::LockTable(uint64_t table_id, std::string_view name) {
  return peers_.membership.locks().Acquire(table_id, lock_timeout_, fmt::format("table {}", name));
}

void EtcdCatalog::CopyFilesEarly(const CatalogEdit& preview) {
  const int64_t session = peers_.membership.lease().ForCommit().created;
  const auto known = peers_.log.Known().cluster;
  CatalogEdit unused(*known);
  copier_.Send(copier_.Judge(preview, unused, session).unsent, session, /*patient=*/false);
}

uint64_t EtcdCatalog::Commit(const std::function<void(CatalogEdit&)>& change) {
  std::optional<std::chrono::steady_clock::time_point> short_since;
  for (;;) {
    FileCopier::Verdict verdict;
    std::vector<AddedFile> files;
    int64_t session = 0;
    const auto version =
        peers_.writer.TryCommit([&](LogProposal& proposal, const NodeSession& own) {
          session = own.created;
          change(proposal.records);
          PlaceTables(proposal,
                      BackendsTakingReplicas(proposal.cluster, *peers_.membership.LastRoll()));
          verdict = copier_.Judge(proposal.records, proposal.cluster, session);
          NoteRetiredFiles(proposal);
          if (!verdict.shortfall.empty()) files = FilesAddedBy(proposal.records, proposal.cluster);
          return verdict.unsent.empty() && verdict.shortfall.empty();
        });
    if (version) return *version;
    if (!verdict.unsent.empty()) {
      copier_.Send(verdict.unsent, session, /*patient=*/short_since.has_value());
      continue;
    }
    const auto now = std::chrono::steady_clock::now();
    // The first verdict may rest on a roll from before a node's return.
    if (short_since && (!verdict.may_improve || now - *short_since > kWaitForReplicas)) {
      Fail(ErrorCode::kIo, "{}; nothing changed", verdict.shortfall);
    }
    short_since = short_since.value_or(now);
    std::this_thread::sleep_for(kPauseForReplicas);
    ThrowIfCancelled();
    peers_.membership.CallRoll();
    copier_.ForgetFailures(files);
  }
}

}  // namespace stele
