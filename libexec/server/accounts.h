#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libstore/table/store.h"

// Users and their grants are catalog records, so every server of a database has the same ones.
namespace stele {

// Each includes those before it.
enum class Privilege : uint8_t { kNone, kRead, kWrite, kAdmin };

// Whether the user exists and has this password. The user root exists from the start, with none.
bool IsPasswordRight(Store& store, const std::string& user, std::string_view password);

// On that database. With "*", what the user has on all of them.
Privilege PrivilegeOf(Store& store, const std::string& user, const std::string& database);

}  // namespace stele
