#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libexec/sql/partition_syntax.h"
#include "libexec/sql/script.h"
#include "libstore/catalog/partition_rules.h"

// Every Error thrown here has its place in `text`.
namespace stele {

Partitioning BindPartitioning(const StatementText& text, const ast::PartitionBy& syntax,
                              const TableSchema& schema);

// Batches are spelled out. Whether the partitions fit together is the store's to check.
// REQUIRES: a valid, partitioned schema.
std::vector<PartitionDefinition> BindPartitions(const StatementText& text,
                                                const std::vector<ast::PartitionItem>& items,
                                                const TableSchema& schema, bool temporary,
                                                std::vector<std::string>& warnings);
// Checks the item's distribution and properties, and returns its buckets or 0.
uint32_t BindPartitionOptions(const StatementText& text, const ast::PartitionItem& item,
                              const TableSchema& schema, std::vector<std::string>& warnings);

}  // namespace stele
