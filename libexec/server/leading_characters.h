#pragma once

#include <string_view>

#include "libexec/sql/characters.h"

namespace stele {

// As many whole characters as fit.
inline std::string_view LeadingCharacters(std::string_view text, size_t max_bytes) {
  while (max_bytes > 0 && max_bytes < text.size() && !StartsCharacter(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

}  // namespace stele
