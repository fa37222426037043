#pragma once

#include <cstdint>
#include <string>

namespace stele {

// For people: "812 B", "3.4 MiB".
std::string FormatSize(uint64_t bytes);
// For people: "6,001,215".
std::string FormatCount(uint64_t count);

}  // namespace stele
