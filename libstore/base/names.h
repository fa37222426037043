#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stele {

// Letter case is ASCII's here, as it is for keywords and for column and function names.
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

// "; did you mean 'orders'?" for the candidate nearest to a mistyped name, or "" when none is near.
std::string DidYouMean(std::string_view name, std::span<const std::string> candidates);

// Users' text for an error message: in single quotes, cut short when long, with control characters
// escaped.
std::string QuoteForMessage(std::string_view text);

}  // namespace stele
