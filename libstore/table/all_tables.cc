#include "libstore/table/all_tables.h"

#include "libstore/base/cancellation.h"

namespace stele {

std::vector<std::shared_ptr<const TableSnapshot>> AllTables(const Snapshot& snapshot) {
  std::vector<std::shared_ptr<const TableSnapshot>> tables;
  for (const std::string& database : snapshot.ListDatabases()) {
    for (const TableListing& listed : snapshot.ListTables(database)) {
      ThrowIfCancelled();
      if (!listed.is_view) tables.push_back(snapshot.GetTable({database, listed.name}));
    }
  }
  return tables;
}

}  // namespace stele
