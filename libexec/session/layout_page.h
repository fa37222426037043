#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "libstore/table/snapshot.h"

namespace stele {

// One self-contained page of HTML, with no scripts: each table's heat map and its tablets' rowsets.
std::string LayoutPage(std::string_view subject, uint64_t version,
                       std::span<const std::shared_ptr<const TableSnapshot>> tables);

}  // namespace stele
