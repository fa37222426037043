#include "libstore/table/truncate.h"

#include <utility>

#include "libstore/catalog/definitions.h"
#include "libstore/catalog/partitions.h"
#include "libstore/table/stored_transaction.h"

namespace stele {

void Truncate(Transaction& transaction, const TableName& table, std::vector<std::string> partitions,
              bool temporary) {
  CatalogTransaction::From(transaction)
      .Change({table}, [table, names = std::move(partitions), temporary](CatalogEdit& edit) {
        TruncatePartitions(edit, GetTableId(edit, table), names, temporary);
      });
}

}  // namespace stele
