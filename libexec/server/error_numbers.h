#pragma once

#include <cstdint>
#include <string_view>

#include "libstore/base/error.h"

namespace stele {

// What MySQL calls an error, which is what drivers choose their exceptions and retries by.
struct ErrorNumber {
  uint16_t number = 0;
  std::string_view sql_state;
};

// The source of every statement that a client sends, with which an error's place begins.
inline constexpr std::string_view kClientSource = "query";

ErrorNumber NumberOf(const Error& error);

// The exception that is being handled, whatever its type.
Error CurrentError();

}  // namespace stele
