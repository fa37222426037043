#pragma once

#include <optional>

#include "libexec/cluster/peers.h"
#include "libexec/session/session.h"

namespace stele {

struct BindContext;
class ReplicaKeeper;

// The statements that show and change the cluster itself.
class ClusterStatements {
 public:
  ClusterStatements(const Peers& peers, const ReplicaKeeper& keeper)
      : peers_(peers), keeper_(keeper) {}

  // Returns nothing for any other statement.
  std::optional<StatementResult> Run(const StatementText& statement, const BindContext& scope,
                                     bool is_admin, ResultWriter& results) const;

 private:
  const Peers& peers_;
  const ReplicaKeeper& keeper_;
};

}  // namespace stele
