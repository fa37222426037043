#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "libexec/formats/quantity_text.h"

// Counts, sizes and durations as options take them. Bad text throws Error(kUsage).
namespace stele {

uint64_t ParseCount(std::string_view text, uint64_t min = 0, uint64_t max = UINT64_MAX);
// "4096", "512M", "1.5G": K, M, G and T are powers of 1024, and "B" or "iB" may follow them.
uint64_t ParseSize(std::string_view text);
// "200ms", "5s", "10m", "2h", "7d", or "0".
std::chrono::milliseconds ParseDuration(std::string_view text);

}  // namespace stele
