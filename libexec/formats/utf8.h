#pragma once

#include <string_view>

namespace stele {

bool IsUtf8(std::string_view text);

}  // namespace stele
