#include "libexec/session/settings.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "libexec/plan/plan_host.h"
#include "libexec/plan/strategy_keys.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

struct Setting {
  std::string_view name;
  DataType type;
  std::string_view default_text;
  // Checks a new value's text, and returns its usual spelling. Null for a setting that has only
  // its default value, which scripts written for other systems may still assign.
  std::string (*normalize)(const std::string& text);
};

std::vector<std::string> SplitList(std::string_view text) {
  constexpr std::string_view kSeparators = ", ";
  std::vector<std::string> items;
  for (size_t start = 0; (start = text.find_first_not_of(kSeparators, start)) != text.npos;) {
    start += items.emplace_back(text.substr(start, text.find_first_of(kSeparators, start) - start))
                 .size();
  }
  return items;
}

std::string JoinList(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty()) text += separator;
    text += item;
  }
  return text;
}

bool Contains(const std::vector<std::string>& items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

std::string NormalizeList(const std::string& text, const std::vector<std::string>& known,
                          std::string_view kind, ErrorCode code) {
  std::vector<std::string> chosen;
  for (const std::string& item : SplitList(text)) {
    const auto match = std::find_if(known.begin(), known.end(), [&](const std::string& name) {
      return EqualsIgnoreCase(name, item);
    });
    if (match == known.end()) {
      Fail(code, "{} {} is not one of {}{}", kind, QuoteForMessage(item), JoinList(known, ", "),
           DidYouMean(item, known));
    }
    if (!Contains(chosen, *match)) chosen.push_back(*match);
  }
  return JoinList(chosen, ",");
}

std::string NormalizeSqlMode(const std::string& text) {
  // All but the first two name what Stele always does.
  return NormalizeList(text,
                       {"ANSI_QUOTES", "PIPES_AS_CONCAT", "ERROR_IF_OVERFLOW", "ONLY_FULL_GROUP_BY",
                        "STRICT_ALL_TABLES", "STRICT_TRANS_TABLES"},
                       "SQL mode", ErrorCode::kUnsupported);
}

std::string NormalizePasses(const std::string& text) {
  return NormalizeList(text, OptionalPassNames(), "optimizer pass", ErrorCode::kNotFound);
}

std::string AsWritten(const std::string& text) { return text; }

std::string NormalizeNewKeyBehavior(const std::string& text) {
  for (const char* behavior : {"APPEND", "ERROR"}) {
    if (EqualsIgnoreCase(text, behavior)) return behavior;
  }
  Fail(ErrorCode::kInvalid, "partial_update_new_key_behavior is APPEND or ERROR, not {}",
       QuoteForMessage(text));
}

// The values of join_strategy and aggregate_phases: their enums' in order, and then the default.
constexpr auto kStrategyValues = [] {
  std::array<std::string_view, kJoinStrategies + 1> values;
  *std::ranges::copy(kStrategyKeys, values.begin()).out = "auto";
  return values;
}();
constexpr std::array<std::string_view, 4> kPhaseValues = {"two", "one", "by_bucket", "auto"};

template <const auto& kValues>
std::string NormalizeChoice(const std::string& text) {
  const std::string lower = ToLower(text);
  const std::vector<std::string> known(kValues.begin(), kValues.end());
  if (Contains(known, lower)) return lower;
  Fail(ErrorCode::kInvalid, "{} is not one of {}{}", QuoteForMessage(text), JoinList(known, ", "),
       DidYouMean(text, known));
}

template <typename Enum>
std::optional<Enum> ChoiceOf(const TypedValue& setting, std::span<const std::string_view> values) {
  if (setting.value.text() == values.back()) return std::nullopt;
  return static_cast<Enum>(std::ranges::find(values, setting.value.text()) - values.begin());
}

std::string NormalizePlanNodes(const std::string& text) {
  const std::optional<Value> nodes = ParseValue(text, DataType::Int());
  if (nodes && nodes->integer() >= 1 && nodes->integer() <= kMaxPlanNodes) return text;
  Fail(ErrorCode::kInvalid, "plan_nodes is a number from 1 to {}, not {}", kMaxPlanNodes,
       QuoteForMessage(text));
}

std::string NormalizeViewLevels(const std::string& text) {
  constexpr int kMaxLevels = 16;
  const std::optional<Value> levels = ParseValue(text, DataType::Int());
  if (!levels || levels->integer() < 1 || levels->integer() > kMaxLevels) {
    Fail(ErrorCode::kInvalid, "nested_mv_rewrite_max_level is a number from 1 to {}, not {}",
         kMaxLevels, QuoteForMessage(text));
  }
  return text;
}

constexpr Setting kSettings[] = {
    {"aggregate_phases", DataType::String(), "auto", NormalizeChoice<kPhaseValues>},
    {"autocommit", DataType::Boolean(), "true", nullptr},
    {"disabled_passes", DataType::String(), "", NormalizePasses},
    {kDistributeQueries, DataType::String(), "auto", NormalizeChoice<kDistributionNames>},
    {"div_precision_increment", DataType::Int(), "4", nullptr},
    {"enable_insert_strict", DataType::Boolean(), "true", nullptr},
    {"enable_materialized_view_nest_rewrite", DataType::Boolean(), "true", AsWritten},
    {"enable_materialized_view_rewrite", DataType::Boolean(), "true", AsWritten},
    {"enable_materialized_view_union_rewrite", DataType::Boolean(), "true", AsWritten},
    {"enable_strict_cast", DataType::Boolean(), "false", nullptr},
    {"enable_unique_key_partial_update", DataType::Boolean(), "false", AsWritten},
    {"join_strategy", DataType::String(), "auto", NormalizeChoice<kStrategyValues>},
    {"nested_mv_rewrite_max_level", DataType::Int(), "3", NormalizeViewLevels},
    {"partial_update_new_key_behavior", DataType::String(), "APPEND", NormalizeNewKeyBehavior},
    {"plan_nodes", DataType::Int(), "1", NormalizePlanNodes},
    {"show_hidden_columns", DataType::Boolean(), "false", AsWritten},
    {"sql_mode", DataType::String(), "", NormalizeSqlMode},
    {"time_zone", DataType::String(), "UTC", nullptr},
    {"version", DataType::String(), STELE_VERSION, nullptr},
    {"version_comment", DataType::String(), "Stele", nullptr},
};

constexpr std::string_view kUseAnalyze = "EXPLAIN ANALYZE shows a query's profile";
constexpr std::string_view kUseStrategy = "use join_strategy, or a hint";
constexpr std::string_view kUsePasses = "disabled_passes = 'runtime_filters' turns them off";

// Other systems' settings, and what does their job here.
constexpr std::pair<std::string_view, std::string_view> kRefusedSettings[] = {
    {"disable_colocate_join", kUseStrategy},
    {"disable_colocate_plan", kUseStrategy},
    {"enable_bucket_shuffle_join", kUseStrategy},
    {"enable_global_runtime_filter", kUsePasses},
    {"enable_profile", kUseAnalyze},
    {"is_report_success", kUseAnalyze},
    {"pipeline_profile_level", kUseAnalyze},
    {"profile_level", kUseAnalyze},
    {"runtime_filter_mode", kUsePasses},
    {"runtime_filter_type", kUsePasses},
};

const Setting& FindSetting(const std::string& name) {
  for (const auto& [refused, instead] : kRefusedSettings) {
    if (refused == name) {
      Fail(ErrorCode::kUnsupported, "the setting {} is not supported; {}", name, instead);
    }
  }
  std::vector<std::string> names;
  for (const Setting& setting : kSettings) {
    if (setting.name == name) return setting;
    names.emplace_back(setting.name);
  }
  const std::string nearest = DidYouMean(name, names);
  Fail(ErrorCode::kNotFound, "unknown setting {}{}", QuoteForMessage(name),
       nearest.empty() ? "; SHOW VARIABLES lists them" : nearest);
}

TypedValue ParseFor(const Setting& setting, std::string_view text) {
  return ParseSetting(setting.name, setting.type, text);
}

}  // namespace

TypedValue ParseSetting(std::string_view name, DataType type, std::string_view text) {
  if (type.id == TypeId::kBoolean) {
    if (EqualsIgnoreCase(text, "on")) text = "true";
    if (EqualsIgnoreCase(text, "off")) text = "false";
  }
  const std::optional<Value> value = ParseValue(text, type);
  if (!value) {
    Fail(ErrorCode::kInvalid, "{} is not a {} value, which {} takes", QuoteForMessage(text),
         ToString(type), name);
  }
  return {*value, type};
}

Settings DefaultSettings() {
  Settings settings;
  for (const Setting& setting : kSettings) {
    settings.emplace(setting.name, ParseFor(setting, setting.default_text));
  }
  return settings;
}

void ChangeSetting(Settings& settings, const std::string& name,
                   const std::optional<TypedValue>& value) {
  const Setting& setting = FindSetting(name);
  const std::string text =
      value ? ToText(value->value, value->type) : std::string(setting.default_text);
  if (setting.normalize != nullptr) {
    settings[name] = ParseFor(setting, setting.normalize(text));
  } else if (ParseFor(setting, text).value != settings.at(name).value) {
    Fail(ErrorCode::kUnsupported, "{} = {} is not supported; it is always {}", name,
         QuoteForMessage(text), setting.default_text);
  }
}

ParseOptions ParseOptionsOf(const Settings& settings) {
  const std::vector<std::string> modes = SplitList(settings.at("sql_mode").value.text());
  return {.pipes_as_concat = Contains(modes, "PIPES_AS_CONCAT"),
          .ansi_quotes = Contains(modes, "ANSI_QUOTES")};
}

OptimizerOptions OptimizerOptionsOf(const Settings& settings) {
  OptimizerOptions options;
  options.disabled_passes = SplitList(settings.at("disabled_passes").value.text());
  options.nodes = static_cast<uint32_t>(settings.at("plan_nodes").value.integer());
  options.forced_strategy = ChoiceOf<JoinStrategy>(settings.at("join_strategy"), kStrategyValues);
  options.forced_phases =
      ChoiceOf<AggregateOp::Phases>(settings.at("aggregate_phases"), kPhaseValues);
  options.distribution = settings.at(std::string(kDistributeQueries)).value.text();
  return options;
}

}  // namespace stele
