#pragma once

#include <chrono>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/file_copier.h"
#include "libstore/catalog/replicated_catalog.h"

namespace stele {

// The catalog of a cluster. A commit throws Error(kIo) if too few replicas take one of its files.
class EtcdCatalog final : public ReplicatedCatalog {
 public:
  EtcdCatalog(const Peers& peers, FileCopier& copier, std::chrono::milliseconds lock_timeout)
      : peers_(peers), copier_(copier), lock_timeout_(lock_timeout) {}

  PinnedState Read() override;
  uint64_t Commit(const std::function<void(CatalogEdit&)>& change) override;
  void CopyFilesEarly(const CatalogEdit& preview) override;
  Hold LockTable(uint64_t table_id, std::string_view name) override;
  uint64_t DurableVersion() override { return peers_.log.Known().records->version(); }
  bool IsPinnedBelow(uint64_t version) override {
    return peers_.membership.OldestVersion() < version;
  }

 private:
  const Peers& peers_;
  FileCopier& copier_;
  const std::chrono::milliseconds lock_timeout_;
};

}  // namespace stele
