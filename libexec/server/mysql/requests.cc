#include "libexec/server/mysql/requests.h"

#include <bit>
#include <utility>

#include "libexec/formats/utf8.h"
#include "libstore/base/error.h"

namespace stele::mysql {
namespace {

using Kind = ast::ExpressionKind;

std::string ReadName(PayloadReader& in) {
  const std::string_view name = in.TerminatedText();
  if (!IsUtf8(name)) FailMalformed("a name is not UTF-8");
  return std::string(name);
}

std::string ReadMethod(PayloadReader& in, uint32_t capabilities) {
  const std::string name = (capabilities & kPluginAuth) != 0 ? ReadName(in) : "";
  return name.empty() ? "mysql_native_password" : name;
}

PlaceholderValue IntegerValue(uint64_t bits, size_t bytes, bool is_unsigned) {
  if (is_unsigned) return {Kind::kNumber, std::to_string(bits)};
  const size_t unused = 64 - 8 * bytes;
  return {Kind::kNumber, std::to_string(static_cast<int64_t>(bits << unused) >> unused)};
}

PlaceholderValue DecimalValue(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789.eE+-") != std::string_view::npos) {
    FailMalformed("a DECIMAL parameter is no number");
  }
  return {Kind::kNumber, std::string(text)};
}

// The fields that are left out at the end are 0.
std::string TimeOfDay(PayloadReader& in, uint64_t days) {
  if (in.at_end()) return "00:00:00";
  const uint64_t hour = in.Integer(1);
  const uint64_t minute = in.Integer(1);
  const uint64_t second = in.Integer(1);
  const std::string text = fmt::format("{:02}:{:02}:{:02}", days * 24 + hour, minute, second);
  const uint64_t micros = in.at_end() ? 0 : in.Integer(4);
  if (micros > 999'999) FailMalformed("a time has too many microseconds");
  return micros == 0 ? text : fmt::format("{}.{:06}", text, micros);
}

PlaceholderValue DateValue(PayloadReader in, bool has_time) {
  const uint64_t date = in.at_end() ? 0 : in.Integer(4);
  const std::string text =
      fmt::format("{:04}-{:02}-{:02}", date & 0xFFFF, date >> 16 & 0xFF, date >> 24);
  if (!has_time) return {Kind::kTypedLiteral, text, DataType::Date()};
  return {Kind::kTypedLiteral, fmt::format("{} {}", text, TimeOfDay(in, 0)), DataType::DateTime()};
}

// There is no TIME type, so it is text.
PlaceholderValue TimeValue(PayloadReader in) {
  const bool is_negative = !in.at_end() && in.Integer(1) != 0;
  const uint64_t days = in.at_end() ? 0 : in.Integer(4);
  return {Kind::kString, fmt::format("{}{}", is_negative ? "-" : "", TimeOfDay(in, days))};
}

PlaceholderValue ReadValue(PayloadReader& in, FieldType type, bool is_unsigned) {
  if (const size_t bytes = IntegerBytes(type)) {
    return IntegerValue(in.Integer(bytes), bytes, is_unsigned);
  }
  using enum FieldType;
  switch (type) {
    case kNull:
      return {};
    case kFloat: {
      const auto value = std::bit_cast<float>(static_cast<uint32_t>(in.Integer(4)));
      return {Kind::kTypedLiteral, fmt::format("{}", value), DataType::Float()};
    }
    case kDouble: {
      const auto value = std::bit_cast<double>(in.Integer(8));
      return {Kind::kTypedLiteral, fmt::format("{}", value), DataType::Double()};
    }
    case kOldDecimal:
    case kDecimal:
      return DecimalValue(in.CountedText());
    case kDate:
    case kDateTime:
    case kTimestamp:
      return DateValue(PayloadReader(in.CountedText()), type != kDate);
    case kTime:
      return TimeValue(PayloadReader(in.CountedText()));
    default:
      if (type != kVarchar && type != kBit && (type < kJson || type > kString)) {
        FailMalformed("a parameter has an unknown type");
      }
      return {Kind::kString, std::string(in.CountedText())};
  }
}

}  // namespace

SignInRequest ParseHandshakeResponse(std::string_view payload, uint32_t server_capabilities) {
  PayloadReader in(payload);
  const auto claimed = static_cast<uint32_t>(in.Integer(4));
  if ((claimed & kProtocol41) == 0 || (claimed & kSecureConnection) == 0) {
    Fail(ErrorCode::kUnsupported, "clients from before MySQL 4.1 are not supported");
  }
  SignInRequest request{claimed & server_capabilities};
  in.Bytes(4 + 1 + 23);  // Its largest packet, its collation, and filler.
  request.asks_for_tls = (claimed & kTls) != 0 && in.at_end();
  if (request.asks_for_tls) return request;
  request.user = ReadName(in);
  const bool is_counted = (request.capabilities & kLengthEncodedProof) != 0;
  request.proof = is_counted ? in.CountedText() : in.Bytes(in.Integer(1));
  if ((claimed & kConnectWithDatabase) != 0) request.database = ReadName(in);
  request.method = ReadMethod(in, request.capabilities);
  return request;
}

SignInRequest ParseChangeUser(PayloadReader in, uint32_t capabilities) {
  SignInRequest request{capabilities};
  request.user = ReadName(in);
  request.proof = in.Bytes(in.Integer(1));
  request.database = ReadName(in);
  if (!in.at_end()) in.Bytes(2);  // Its collation.
  request.method = ReadMethod(in, capabilities);
  return request;
}

void ParameterReader::Read(PayloadReader in, std::vector<PlaceholderValue>& values) {
  std::map<size_t, std::string> long_data = std::exchange(long_data_, {});
  in.Bytes(1 + 4);  // A cursor, which a server need not open, and a count that is always 1.
  if (values.empty()) return;
  const std::string_view nulls = in.Bytes((values.size() + 7) / 8);
  if (in.Integer(1) != 0) {
    types_.clear();
    while (types_.size() < values.size()) {
      const uint64_t type = in.Integer(2);
      types_.push_back({static_cast<FieldType>(type & 0xFF), (type & 0x8000) != 0});
    }
  }
  if (types_.size() != values.size()) FailMalformed("the parameters have no types");
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto parts = long_data.find(i); parts != long_data.end()) {
      values[i] = {Kind::kString, std::move(parts->second)};
    } else if ((nulls[i / 8] >> i % 8 & 1) != 0) {
      values[i] = {};
    } else {
      values[i] = ReadValue(in, types_[i].field, types_[i].is_unsigned);
    }
    if (values[i].kind == Kind::kString && !IsUtf8(values[i].text)) {
      Fail(ErrorCode::kBadInput, "parameter {} is not UTF-8; send bytes as hexadecimal or Base64",
           i + 1);
    }
  }
}

}  // namespace stele::mysql
