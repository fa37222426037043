#pragma once

#include <optional>
#include <string>
#include <string_view>

// A column of a write that no table has, and that says whether each row deletes its key.
namespace stele {

// Doris's and StarRocks's, in lower case.
inline constexpr std::string_view kDeleteMarkerNames[] = {"__doris_delete_sign__", "__op"};

// Ignores letter case.
bool IsDeleteMarkerName(std::string_view name);

// Whether the row deletes; nothing if the text is no marker.
std::optional<bool> ParseDeleteMarker(std::string_view text);
// The value, and the remedy.
std::string DescribeBadDeleteMarker(std::string_view text);

}  // namespace stele
