#include "libstore/table/object_cache.h"

#include <doctest/doctest.h>

namespace stele {
namespace {

TEST_CASE("the cache keeps the versions of a key that are in use, and lets dead ones go") {
  ObjectCache cache;
  const auto get = [&](const std::string& key, int version) -> std::weak_ptr<const int> {
    return cache.GetVersion<int>(key, std::to_string(version), 1,
                                 [&] { return std::make_shared<int>(version); });
  };
  const auto in_use = get("a", 0);
  const auto dead = get("a", 1);
  const auto other = get("b", 1);
  for (int version = 2; version < 100; ++version) {
    CHECK(*get("a", version).lock() == version);
    get("a", 0);
  }
  CHECK(!in_use.expired());
  CHECK(dead.expired());
  cache.Erase("a");
  CHECK(in_use.expired());
  CHECK(!other.expired());
}

}  // namespace
}  // namespace stele
