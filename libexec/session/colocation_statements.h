#pragma once

#include "libexec/formats/result_table.h"
#include "libstore/catalog/colocation.h"
#include "libstore/table/snapshot.h"

namespace stele {

// SHOW PROC '/colocation_group'
ResultTable ShowColocationGroups(const Snapshot& snapshot);
ResultTable ShowColocationGroups(const std::vector<ColocationGroup>& groups);

}  // namespace stele
