#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace stele {

// Appends a quoted JSON string. A byte that is not valid UTF-8 becomes U+FFFD.
void AppendJsonString(std::string_view text, std::string& out);

// A small JSON object, written on one line with its members in the order of adding.
class JsonObject {
 public:
  JsonObject& Add(std::string_view name, std::string_view text);
  JsonObject& Add(std::string_view name, const JsonObject& object);
  // REQUIRES: finite.
  JsonObject& Add(std::string_view name, double number);
  template <std::integral T>
  JsonObject& Add(std::string_view name, T value) {
    if constexpr (std::same_as<T, bool>) return AddJson(name, value ? "true" : "false");
    return AddJson(name, std::to_string(value));
  }
  JsonObject& AddNull(std::string_view name) { return AddJson(name, "null"); }
  // REQUIRES: `json` is one JSON value.
  JsonObject& AddJson(std::string_view name, std::string_view json);

  std::string Text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

}  // namespace stele
