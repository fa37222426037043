#include "libexec/expr/function.h"

#include <algorithm>
#include <map>
#include <string>

#include "libexec/expr/aggregate.h"
#include "libexec/expr/evaluator.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/opaque.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using NamedFunction = std::pair<std::string_view, const ScalarFunction*>;

// Other systems' common functions that Stele lacks, so that none is taken for a typo.
constexpr std::string_view kRefusedFunctions =
    " age array avg_weighted bit_and bit_or bit_xor char connection_id conv crc32 current_user "
    "curtime day_floor element_at explode first format from_base64 from_millisecond "
    "generate_series group_bit_and group_bit_or group_bit_xor hour_floor intersect_count "
    "money_format month_floor parse_url str2date timestamp "
    "hash histogram json_each last map mode murmur_hash3_32 named_struct nextval percentile_disc "
    "printf product quantile quantile_disc range regexp_extract_all retention sha1 sha2 sha256 "
    "split split_by_string string_split struct timediff to_base64 unhex unnest user window_funnel ";
constexpr std::string_view kRefusedFamilies[] = {"array_", "list_", "map_", "st_", "struct_"};

// Names and aliases, sorted.
const std::vector<NamedFunction>& FunctionIndex() {
  static const std::vector<NamedFunction> index = [] {
    std::vector<NamedFunction> names;
    for (const ScalarFamily& family : ScalarFamilies()) {
      for (const ScalarFunction& function : family.functions) {
        names.emplace_back(function.name, &function);
        for (const std::string_view alias : SplitAliases(function.aliases)) {
          names.emplace_back(alias, &function);
        }
      }
    }
    std::sort(names.begin(), names.end());
    return names;
  }();
  return index;
}

const std::map<std::string_view, const ScalarFunction*>& FunctionsByKey() {
  static const auto by_key = [] {
    std::map<std::string_view, const ScalarFunction*> all = {
        {"#align_scale", &AlignScaleFunction()},
        {"#average_of", &AverageOfFunction()},
        {"#extract_unless_null", &ExtractUnlessNullFunction()},
        {"#fit_sum", &FitSumFunction()},
        {"#store_cast", &StoreCastFunction()},
        {"#store_cast_of_json", &StoreCastOfJsonFunction()},
        {"#unix_instant", &UnixInstantFunction()}};
    all.insert(FunctionIndex().begin(), FunctionIndex().end());
    return all;
  }();
  return by_key;
}

const ScalarFunction& FindFunction(std::string_view name) {
  const std::vector<NamedFunction>& index = FunctionIndex();
  const auto found = std::partition_point(
      index.begin(), index.end(), [&](const NamedFunction& entry) { return entry.first < name; });
  if (found != index.end() && found->first == name) return *found->second;
  if (name == "date_diff") {
    Fail(ErrorCode::kUnsupported,
         "date_diff(unit, a, b) is not supported, since systems disagree on its sign; write "
         "datediff(unit, a, b) for DuckDB's, or timestampdiff(UNIT, b, a) for StarRocks's");
  }
  const auto is_its_family = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (kRefusedFunctions.find(fmt::format(" {} ", name)) != std::string_view::npos ||
      std::ranges::any_of(kRefusedFamilies, is_its_family)) {
    Fail(ErrorCode::kUnsupported, "the function {}() is not supported", name);
  }
  std::vector<std::string> names = AggregateFunctionNames();
  for (const NamedFunction& entry : index) names.emplace_back(entry.first);
  Fail(ErrorCode::kNotFound, "unknown function {}{}", QuoteForMessage(name),
       DidYouMean(name, names));
}

bool IsConstant(const ExprPtr& expr) { return expr->kind == ExprKind::kConstant; }

// A literal without a time of day is a DATE, and one with a fraction of a second keeps it.
DataType TemporalTypeOf(const Expr& input) {
  if (input.kind != ExprKind::kConstant || !input.value.is_text()) {
    return DataType::DateTime(input.type.is_text() ? kMaxDateTimeScale : 0);
  }
  const std::string& text = input.value.text();
  if (text.find(':') == std::string::npos && ParseValue(text, DataType::Date())) {
    return DataType::Date();
  }
  return DataType::DateTime(text.find('.') == std::string::npos ? 0 : kMaxDateTimeScale);
}

}  // namespace

std::vector<ScalarFamily> ScalarFamilies() {
  return {{"operators", ArithmeticFunctions()},
          {"patterns", PatternFunctions()},
          {"regexp", RegexpFunctions()},
          {"conditions", ConditionalFunctions()},
          {"numbers", MathFunctions()},
          {"text", TextFunctions()},
          {"hexadecimal", HexadecimalFunctions()},
          {"dates", DateFunctions()},
          {"date-conversions", DateConversionFunctions()},
          {"sets", SetFunctions()},
          {"json", JsonFunctions()},
          {"duckdb", DuckDbFunctions()}};
}

std::optional<std::string_view> KeyOf(const ScalarFunction& function) {
  if (ScalarFunctionByKey(function.name) == &function) return function.name;
  for (const auto& [key, known] : FunctionsByKey()) {
    if (known == &function) return key;
  }
  return std::nullopt;
}

const ScalarFunction* ScalarFunctionByKey(std::string_view key) {
  const auto found = FunctionsByKey().find(key);
  return found == FunctionsByKey().end() ? nullptr : found->second;
}

std::vector<std::string_view> SplitAliases(std::string_view aliases) {
  std::vector<std::string_view> names;
  while (!aliases.empty()) {
    const size_t size = names.emplace_back(aliases.substr(0, aliases.find(' '))).size();
    aliases.remove_prefix(std::min(size + 1, aliases.size()));
  }
  return names;
}

ExprPtr Fold(Expr node) {
  const ExprPtr expr = std::make_shared<const Expr>(std::move(node));
  if (!std::all_of(expr->args.begin(), expr->args.end(), IsConstant)) return expr;
  if (expr->function != nullptr && expr->function->is_volatile) return expr;
  try {
    const Batch result = ExprEvaluator({&expr, 1}, {}).Evaluate({.columns = {}, .rows = 1});
    return MakeConstant(result.columns[0].ValueAt(0), expr->type);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOverflow && error.code() != ErrorCode::kLimitExceeded) throw;
    return expr;
  }
}

ExprPtr BoundCall(const ScalarFunction& function, DataType type, ExprList args) {
  const auto is_null = [](const ExprPtr& arg) { return IsConstant(arg) && arg->value.is_null(); };
  if (function.nulls != NullRule::kOwn && std::any_of(args.begin(), args.end(), is_null)) {
    return MakeNull(type);
  }
  return Fold({.kind = ExprKind::kCall,
               .type = type,
               .args = std::move(args),
               .value = {},
               .function = &function});
}

ExprPtr AsNumber(ExprPtr input) {
  const DataType type = input->type;
  if (type.is_numeric()) return input;
  if (type.is_json()) RefuseOpaque(type, "used as a number");
  if (type.is_text()) return MakeCast(std::move(input), DataType::Double());
  return MakeCast(std::move(input), type.is_temporal() ? DataType::BigInt() : DataType::TinyInt());
}

ExprPtr AsParameter(ExprPtr input, TypeId kind) {
  const DataType type = input->type;
  switch (kind) {
    case TypeId::kString:
      return type.is_text() ? input : MakeCast(input, DataType::String());
    case TypeId::kDateTime:
      return type.is_temporal() ? input : MakeCast(input, TemporalTypeOf(*input));
    case TypeId::kBigInt:
      if (type.is_integer() && type.physical() == Physical::kInt64) return input;
      break;
    default:
      break;
  }
  return MakeCast(std::move(input), DataType{kind});
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args) {
  const ScalarFunction& function = FindFunction(name);
  if (args.size() < function.min_args || args.size() > function.max_args) {
    Fail(ErrorCode::kInvalid, "{} does not take {} argument{}; write {}", name, args.size(),
         args.size() == 1 ? "" : "s", function.signature);
  }
  return function.bind(function, std::move(args));
}

}  // namespace stele
