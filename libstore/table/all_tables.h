#pragma once

#include <memory>
#include <vector>

#include "libstore/table/snapshot.h"

namespace stele {

// Of every database, by name.
std::vector<std::shared_ptr<const TableSnapshot>> AllTables(const Snapshot& snapshot);

}  // namespace stele
