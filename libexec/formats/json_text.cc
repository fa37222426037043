#include "libexec/formats/json_text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <cstdint>

namespace stele {
namespace {

void AppendEscape(uint8_t byte, std::string& out) {
  constexpr std::string_view kShortened = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  if (const size_t i = kShortened.find(static_cast<char>(byte)); i != kShortened.npos) {
    out += '\\';
    out += kLetters[i];
  } else {
    out += fmt::format("\\u{:04x}", byte < 0x80 ? byte : 0xfffd);
  }
}

}  // namespace

void AppendJsonString(std::string_view text, std::string& out) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  out += '"';
  size_t copied = 0;
  for (size_t i = 0; i < text.size();) {
    const uint8_t byte = bytes[i];
    ptrdiff_t plain = byte >= ' ' && byte != '"' && byte != '\\' ? 1 : 0;
    if (byte >= 0x80) {
      int32_t code_point = 0;
      plain = utf8proc_iterate(bytes + i, static_cast<ptrdiff_t>(text.size() - i), &code_point);
    }
    if (plain > 0) {
      i += plain;
      continue;
    }
    out.append(text, copied, i - copied);
    AppendEscape(byte, out);
    copied = ++i;
  }
  out.append(text, copied);
  out += '"';
}

JsonObject& JsonObject::Add(std::string_view name, std::string_view text) {
  AddJson(name, "");
  AppendJsonString(text, members_);
  return *this;
}

JsonObject& JsonObject::Add(std::string_view name, const JsonObject& object) {
  return AddJson(name, object.Text());
}

JsonObject& JsonObject::Add(std::string_view name, double number) {
  return AddJson(name, fmt::format("{}", number));
}

JsonObject& JsonObject::AddJson(std::string_view name, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  AppendJsonString(name, members_);
  members_ += ':';
  members_ += json;
  return *this;
}

}  // namespace stele
