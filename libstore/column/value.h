#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "libstore/base/int128.h"

namespace stele {

// One boxed value, for constants, defaults and statistics; never for a loop over rows. It holds the
// physical form alone, so its DataType travels beside it. Both integer widths are one case.
class Value {
 public:
  Value() = default;  // NULL
  static Value Integer(Int128 value) { return Value(Held(value)); }
  static Value Real(double value) { return Value(Held(value)); }
  static Value Text(std::string value) { return Value(Held(std::move(value))); }

  bool is_null() const { return held_.index() == 0; }
  bool is_integer() const { return std::holds_alternative<Int128>(held_); }
  bool is_real() const { return std::holds_alternative<double>(held_); }
  bool is_text() const { return std::holds_alternative<std::string>(held_); }

  Int128 integer() const { return std::get<Int128>(held_); }
  int64_t int64() const { return static_cast<int64_t>(integer()); }
  double real() const { return std::get<double>(held_); }
  const std::string& text() const { return std::get<std::string>(held_); }

  // The order of ordering.h, with NULL equal to itself and below all else.
  // REQUIRES: both have one physical form, unless NULL.
  friend int Compare(const Value& a, const Value& b);
  friend bool operator==(const Value& a, const Value& b) {
    return a.held_.index() == b.held_.index() && Compare(a, b) == 0;
  }
  friend bool operator<(const Value& a, const Value& b) { return Compare(a, b) < 0; }

 private:
  using Held = std::variant<std::monostate, Int128, double, std::string>;
  explicit Value(Held held) : held_(std::move(held)) {}

  Held held_;
};

}  // namespace stele
