#include "libexec/server/client_settings.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "libexec/server/server_context.h"
#include "libexec/session/table_functions.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr int64_t kSecondsPerYear = 365 * 86'400;
constexpr Int128 kNoSelectLimit = UINT64_MAX;

enum class ValueRule : uint8_t {
  kFixed,
  kAny,
  kTimeout,  // From 0, which is none, to a year.
  kWait,     // Seconds, from 1 to a year.
  kIdle,     // Seconds, from 1 to the server's limit.
  kSelectLimit,
  kCharacters,
  kCollating,
  kIsolation,
  kZone,
};

struct ClientSetting {
  std::string_view name;
  DataType type;
  std::string_view default_text;
  ValueRule rule = ValueRule::kFixed;
  std::string_view synonym = {};
};

constexpr DataType kSwitchType = DataType::Boolean();
constexpr DataType kCountType = DataType::BigInt();
constexpr DataType kTextType = DataType::String();

using enum ValueRule;

// Those with no default have it from the server's options.
constexpr ClientSetting kClientSettings[] = {
    {"auto_increment_increment", kCountType, "1"},
    {"autocommit", kSwitchType, "1", kAny},
    {"character_set_client", kTextType, kCharacterSet, kCharacters},
    {"character_set_connection", kTextType, kCharacterSet, kCharacters},
    {"character_set_database", kTextType, kCharacterSet, kCharacters},
    {"character_set_results", kTextType, kCharacterSet, kCharacters},
    {"character_set_server", kTextType, kCharacterSet, kCharacters},
    {"character_set_system", kTextType, kCharacterSet},
    {"collation_connection", kTextType, kCollation, kCollating},
    {"collation_database", kTextType, kCollation, kCollating},
    {"collation_server", kTextType, kCollation, kCollating},
    {"default_storage_engine", kTextType, kEngine},
    {"enable_mysql_spellings", kSwitchType, "1", kAny},
    {"enable_profile", kSwitchType, "0", kAny},
    {"foreign_key_checks", kSwitchType, "1", kAny},  // No table has one.
    {"init_connect", kTextType, ""},
    {"license", kTextType, "Apache-2.0"},
    {"lower_case_table_names", kCountType, "0"},
    {"max_allowed_packet", kCountType, ""},
    {"max_connections", kCountType, ""},
    {"max_execution_time", kCountType, "0", kTimeout},
    {"net_buffer_length", kCountType, "16384"},
    {"net_read_timeout", kCountType, "30"},
    {"net_write_timeout", kCountType, "60", kWait},
    {"performance_schema", kSwitchType, "0"},
    {"query_cache_size", kCountType, "0"},
    {"query_cache_type", kTextType, "OFF"},
    {"query_timeout", kCountType, "0", kTimeout},
    {"read_only", kSwitchType, "0"},
    {"sql_auto_is_null", kSwitchType, "0"},
    {"sql_safe_updates", kSwitchType, "0"},
    {"sql_select_limit", DataType::LargeInt(), "18446744073709551615", kSelectLimit},
    {"system_time_zone", kTextType, "UTC"},
    {"time_zone", kTextType, "UTC", kZone},
    {"transaction_isolation", kTextType, "REPEATABLE-READ", kIsolation, "tx_isolation"},
    {"transaction_read_only", kSwitchType, "0", kAny, "tx_read_only"},
    {"version", kTextType, kServerVersion},
    {"wait_timeout", kCountType, "", kIdle, "interactive_timeout"},
};

int64_t IdleSeconds(const ServerOptions& options) {
  return std::chrono::ceil<std::chrono::seconds>(options.idle_timeout).count();
}

Value DefaultOf(const ClientSetting& setting, const ServerOptions& options) {
  if (setting.name == "max_allowed_packet") return Value::Integer(options.max_packet_bytes);
  if (setting.name == "max_connections") return Value::Integer(options.max_connections);
  if (setting.rule == kIdle) return Value::Integer(IdleSeconds(options));
  return ParseSetting(setting.name, setting.type, setting.default_text).value;
}

void Assign(const ClientSetting& setting, const Value& value, Settings& values) {
  for (const std::string_view name : {setting.name, setting.synonym}) {
    if (!name.empty()) values[std::string(name)] = {value, setting.type};
  }
}

bool IsOneOf(const Value& value, std::initializer_list<std::string_view> texts) {
  return std::ranges::any_of(
      texts, [&](std::string_view text) { return EqualsIgnoreCase(value.text(), text); });
}

// The value that the setting takes when it is given this one.
Value Accepted(const ClientSetting& setting, const Value& given, const Value& usual,
               std::vector<std::string>& warnings) {
  const auto within = [&](Int128 least, Int128 most) {
    if (given.integer() >= least && given.integer() <= most) return given;
    Fail(ErrorCode::kInvalid, "{} is a number from {} to {}", setting.name, least, most);
  };
  const auto usual_if = [&](bool means_usual) {
    if (means_usual) return usual;
    Fail(ErrorCode::kUnsupported, "{} = {} is not supported; it is always {}", setting.name,
         QuoteForMessage(ToText(given, setting.type)), ToText(usual, setting.type));
  };
  const auto usual_with_warning = [&] {
    warnings.push_back(fmt::format("{} is {} here, and not {}", setting.name,
                                   ToText(usual, setting.type), ToText(given, setting.type)));
    return usual;
  };
  switch (setting.rule) {
    case kAny:
      return given;
    case kTimeout:
      return within(0, setting.name == "query_timeout" ? kSecondsPerYear : kSecondsPerYear * 1000);
    case kWait:
      return within(1, kSecondsPerYear);
    case kIdle:
      return usual < given ? usual_with_warning() : within(1, usual.integer());
    case kSelectLimit:
      return within(0, kNoSelectLimit);
    case kCharacters:  // NULL and binary ask for no conversion.
      return usual_if(IsOneOf(given, {kCharacterSet, "utf8", "utf8mb3", "NULL", "binary"}));
    case kCollating:  // Drivers name one whenever they connect.
      if (IsOneOf(given, {kCollation, "utf8mb4_0900_bin", "utf8_bin", "utf8mb3_bin"})) return usual;
      return ToLower(given.text()).starts_with("utf8") ? usual_with_warning() : usual_if(false);
    case kIsolation:
      if (IsOneOf(given, {"READ-COMMITTED", "READ-UNCOMMITTED"})) {
        return Value::Text("READ-COMMITTED");
      }
      if (IsOneOf(given, {usual.text()})) return usual;
      Fail(ErrorCode::kUnsupported,
           "the isolation level {} is not supported; use REPEATABLE READ or READ COMMITTED",
           QuoteForMessage(given.text()));
    case kZone:
      return usual_if(IsOneOf(given, {"UTC", "Etc/UTC", "SYSTEM", "+00:00", "+0:00", "-00:00"}));
    case kFixed:
      break;
  }
  return usual_if(given == usual);
}

}  // namespace

ClientSettings::ClientSettings(const ServerOptions& options) : options_(&options) {
  for (const ClientSetting& setting : kClientSettings) {
    Assign(setting, DefaultOf(setting, options), values_);
  }
  Redigest();
}

Settings ClientSettings::Defaults() const {
  Settings defaults = ClientSettings(*options_).values_;
  defaults.merge(DefaultSettings());
  return defaults;
}

void ClientSettings::Change(const std::string& name, const std::optional<TypedValue>& value,
                            std::vector<std::string>& warnings) {
  const ClientSetting& setting = *std::ranges::find_if(kClientSettings, [&](const auto& known) {
    return known.name == name || known.synonym == name;
  });
  Value taken = DefaultOf(setting, *options_);
  if (value) {
    const TypedValue given = ParseSetting(name, setting.type, ToText(value->value, value->type));
    taken = Accepted(setting, given.value, taken, warnings);
  }
  Assign(setting, taken, values_);
  Redigest();
}

void ClientSettings::Redigest() {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  const auto number = [&](const char* name) { return values_.at(name).value.int64(); };
  const Int128 limit = values_.at("sql_select_limit").value.integer();
  const milliseconds any(seconds(number("query_timeout")));
  const milliseconds query(number("max_execution_time"));
  digest_ = {
      .autocommit = number("autocommit") != 0,
      .read_committed = values_.at("transaction_isolation").value.text() == "READ-COMMITTED",
      .read_only = number("transaction_read_only") != 0,
      .profile = number("enable_profile") != 0,
      .mysql_spellings = number("enable_mysql_spellings") != 0,
      .select_limit = limit > INT64_MAX ? std::nullopt : std::optional<uint64_t>(limit),
      .statement_timeout = any,
      .query_timeout =
          any.count() == 0 || query.count() == 0 ? std::max(any, query) : std::min(any, query),
      .idle_timeout = seconds(number("wait_timeout")),
      .write_timeout = seconds(number("net_write_timeout")),
  };
}

}  // namespace stele
