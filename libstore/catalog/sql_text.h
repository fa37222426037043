#pragma once

#include <string>
#include <string_view>

namespace stele {

// As SQL reads them back: a name in backquotes, and text in single quotes.
std::string QuoteName(std::string_view name);
std::string QuoteText(std::string_view text);

}  // namespace stele
