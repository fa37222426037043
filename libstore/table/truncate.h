#pragma once

#include <string>
#include <vector>

#include "libstore/table/transaction.h"

namespace stele {

// Removes every row of the partitions named or, if none is, of the table. Rows that others commit
// first go too.
void Truncate(Transaction& transaction, const TableName& table,
              std::vector<std::string> partitions = {}, bool temporary = false);

}  // namespace stele
