#pragma once

#include <cstddef>
#include <string_view>

#include "libexec/sql/script.h"
#include "libstore/base/error.h"

// How an error gets its place. An offset counts bytes of StatementText::sql.
namespace stele {

// Throws an Error that reads:
//
//   report.sql:3:8: unknown column 'totl'; did you mean 'total'?
//     SELECT totl FROM orders
//            ^
//
// Columns count characters, and a long line is cut to the part around the caret.
[[noreturn]] void FailAt(const StatementText& text, size_t offset, ErrorCode code,
                         std::string_view message);

// Returns work(), and gives the place to any Error that it throws.
// REQUIRES: those errors have no place yet.
template <typename Work>
auto WithPlace(const StatementText& text, size_t offset, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    FailAt(text, offset, error.code(), error.what());
  }
}

}  // namespace stele
