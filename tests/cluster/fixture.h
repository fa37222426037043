#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>

#include "libstore/table/database.h"
#include "tests/support/test_cluster.h"

namespace stele {

// All the tests' clusters share it, under different names.
inline TestEtcd& SharedEtcd() {
  static TestEtcd etcd;
  return etcd;
}

inline Catalog& CatalogOf(Store& store) { return dynamic_cast<Database&>(store).catalog(); }

// "code: message", or "no error".
inline doctest::String FailureOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return fmt::format("{}: {}", ErrorCodeName(error.code()), error.what()).c_str();
  }
  return "no error";
}

}  // namespace stele
