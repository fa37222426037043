#pragma once

#include <string>
#include <vector>

#include "libexec/cluster/catalog/catalog_log.h"
#include "libexec/cluster/replicas/placement.h"

// What an edit of the database's records means for the cluster's.
namespace stele {

// Places the tables and buckets that it adds, and follows changes of their replication properties.
// Throws Error(kInvalid) for more replicas than there are backends.
void PlaceTables(LogProposal& proposal, const std::vector<BackendState>& backends);

// Notes the files that it retires, and forgets those that it has collected.
void NoteRetiredFiles(LogProposal& proposal);

struct AddedFile {
  std::string name;
  uint64_t table_id = 0;
  uint64_t tablet_id = 0;  // 0 for a file of the table's changelog.
  uint32_t bucket = 0;
};
// The files that `edit` refers to and `cluster` does not know.
std::vector<AddedFile> FilesAddedBy(const CatalogEdit& edit, const CatalogState& cluster);

// Nothing if the table has no such tablet.
std::optional<uint32_t> BucketOfTablet(const CatalogState& records, uint64_t table_id,
                                       uint64_t tablet_id);

}  // namespace stele
