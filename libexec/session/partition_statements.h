#pragma once

#include <string>
#include <vector>

#include "libexec/formats/result_table.h"
#include "libexec/sql/partition_syntax.h"
#include "libexec/sql/script.h"
#include "libstore/table/transaction.h"

namespace stele {

// Adds one clause of ALTER TABLE to a transaction that has locked the table.
// Errors have their place in `text`.
void ChangePartitions(const StatementText& text, const ast::PartitionChange& change,
                      const TableSnapshot& table, Transaction& transaction,
                      std::vector<std::string>& warnings);

// SHOW [TEMPORARY] PARTITIONS, under Doris's column names.
ResultTable ShowPartitions(const TableSnapshot& table, bool temporary);

}  // namespace stele
