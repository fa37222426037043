#include "libstore/column/value.h"

#include "libstore/column/ordering.h"

namespace stele {
namespace {

template <typename T>
int ThreeWay(const T& a, const T& b) {
  return static_cast<int>(ValueLess(b, a)) - static_cast<int>(ValueLess(a, b));
}

}  // namespace

int Compare(const Value& a, const Value& b) {
  if (a.is_null() || b.is_null()) return ThreeWay(!a.is_null(), !b.is_null());
  if (a.is_integer()) return ThreeWay(a.integer(), b.integer());
  if (a.is_real()) return ThreeWay(a.real(), b.real());
  return ThreeWay(a.text(), b.text());
}

}  // namespace stele
