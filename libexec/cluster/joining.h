#pragma once

#include <string>

#include "libexec/cluster/catalog/catalog_log.h"
#include "libexec/cluster/catalog/cluster_records.h"
#include "libstore/base/descriptor.h"

namespace stele {

// Makes a node's directory if need be, and locks it against a second process. Throws
// Error(kInvalid) for one that holds a database of its own, or other files.
Descriptor ClaimNodeDirectory(const DatabaseDirectory& directory, FileSystem& files);

// Enters the node in the cluster's records, and founds the cluster if there is none. A directory
// stays the node that it was; an empty one takes the place of the node that had its address.
wire::Member JoinCluster(CatalogLog& log, const DatabaseDirectory& directory, FileSystem& files,
                         const std::string& address, bool is_observer);

}  // namespace stele
