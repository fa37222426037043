#include "libstore/column/delete_marker.h"

#include <fmt/core.h>

#include <algorithm>

#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {

bool IsDeleteMarkerName(std::string_view name) {
  return std::ranges::any_of(kDeleteMarkerNames,
                             [&](std::string_view known) { return EqualsIgnoreCase(name, known); });
}

std::optional<bool> ParseDeleteMarker(std::string_view text) {
  if (text == "0" || text == "1") return text == "1";
  text = TrimSpaces(text);
  if (EqualsIgnoreCase(text, "upsert")) return false;
  if (EqualsIgnoreCase(text, "delete")) return true;
  int64_t deletes = 0;
  if (ParseBoolean(text, deletes) != ParseStatus::kOk) return std::nullopt;
  return deletes != 0;
}

std::string DescribeBadDeleteMarker(std::string_view text) {
  return fmt::format(
      "{} is no delete marker; give 0 or upsert to write the row, 1 or delete to "
      "delete its key",
      QuoteForMessage(text));
}

}  // namespace stele
