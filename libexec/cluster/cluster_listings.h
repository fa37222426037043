#pragma once

#include "libexec/cluster/peers.h"
#include "libexec/formats/result_table.h"

// The results of SHOW on a cluster, under Doris's column names.
namespace stele {

ResultTable ListBackends(const Peers& peers);
ResultTable ListFrontends(const Peers& peers);
// The columns of SHOW TABLETS on one directory, and more, with a row for each replica.
ResultTable ListReplicas(const Peers& peers, const TableSnapshot& table);
// A group is unstable while its replicas move, too.
ResultTable ListGroupsOfCluster(const Peers& peers);

}  // namespace stele
