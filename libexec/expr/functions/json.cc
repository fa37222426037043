#include <optional>
#include <string>
#include <vector>

#include "libexec/expr/function.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/functions/json_path.h"
#include "libexec/expr/json_cast.h"
#include "libexec/expr/make_expr.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/json_value.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using enum TypeId;
using MaybeJson = std::optional<std::string_view>;
using TextReader = ArgReader<std::string_view>;

// Parses a constant path once for all the rows, and any other when it changes.
class JsonPathReader {
 public:
  JsonPathReader(const KernelCall& call, size_t arg)
      : texts_(call, arg), is_constant_(call.args()[arg].is_constant) {}

  const JsonPath& operator[](size_t row) {
    if (!path_ || (!is_constant_ && path_->text() != texts_[row])) path_.emplace(texts_[row]);
    return *path_;
  }

 private:
  TextReader texts_;
  bool is_constant_;
  std::optional<JsonPath> path_;
};

std::vector<JsonPathReader> PathsOf(const KernelCall& call, size_t stride) {
  std::vector<JsonPathReader> paths;
  for (size_t arg = 1; arg < call.args().size(); arg += stride) paths.emplace_back(call, arg);
  return paths;
}

// An unused entry of a dictionary may be empty.
std::string_view DocumentAt(const TextReader& documents, size_t row) {
  return documents[row].empty() ? "null" : documents[row];
}

// Sets each row to compute(context, row, value), for the value of the first argument at the path in
// argument `path_arg`. That is the whole document if there is no such argument.
template <typename Compute>
Column AtPath(const KernelCall& call, size_t path_arg, Compute compute) {
  const TextReader documents(call, 0);
  std::optional<JsonPathReader> paths;
  if (path_arg < call.args().size()) paths.emplace(call, path_arg);
  std::string scratch;
  return ComputeRows(call, [&](RowContext& context, size_t row) {
    MaybeJson value = DocumentAt(documents, row);
    if (paths) value = (*paths)[row].Find(*value, scratch);
    if (value && value->data() == scratch.data() && context.type().is_json()) {
      value = context.CopyText(scratch);
    }
    return compute(context, row, value);
  });
}

// For a function that is NULL where the path leads nowhere.
template <auto kFunction>
Column PerValue(const KernelCall& call) {
  return AtPath(call, 1, [](RowContext& context, size_t, MaybeJson value) {
    return value ? kFunction(context, *value) : std::nullopt;
  });
}

std::string_view Built(RowContext& context, std::string_view json) {
  if (json.size() > 2 * kMaxJsonDepth && !ScanJsonValue(json).ok()) {
    Fail(ErrorCode::kLimitExceeded, "a JSON result nests deeper than the limit of {} levels",
         kMaxJsonDepth);
  }
  return context.CopyText(json);
}

// Throws as soon as a result is too long, since many more parts may be to come.
void CheckLength(RowContext& context, std::string_view json) {
  if (json.size() > kMaxStringBytes) context.AllocateText(json.size());
}

Column ExtractKernel(const KernelCall& call) {
  if (call.args().size() == 2) {
    return AtPath(call, 1, [](RowContext&, size_t, MaybeJson value) { return value; });
  }
  const TextReader documents(call, 0);
  std::vector<JsonPathReader> paths = PathsOf(call, 1);
  std::string json;
  return ComputeRows(call, [&](RowContext& context, size_t row) -> MaybeJson {
    json = "[";
    for (JsonPathReader& path : paths) {
      path[row].AppendMatches(DocumentAt(documents, row), json);
      CheckLength(context, json);
    }
    if (json.size() == 1) return std::nullopt;
    json.back() = ']';
    return Built(context, json);
  });
}

Column ExistsKernel(const KernelCall& call) {
  return AtPath(call, 1, [](RowContext&, size_t, MaybeJson value) { return value.has_value(); });
}

Column ContainsKernel(const KernelCall& call) {
  const TextReader candidates(call, 1);
  return AtPath(call, 2, [&](RowContext&, size_t row, MaybeJson value) -> std::optional<bool> {
    if (!value) return std::nullopt;
    return JsonContains(*value, DocumentAt(candidates, row));
  });
}

MaybeJson UnlessJsonNull(RowContext&, std::string_view json) {
  return json == "null" ? std::nullopt : MaybeJson(json);
}

std::optional<bool> IsJsonNull(RowContext&, std::string_view json) { return json == "null"; }

std::optional<int64_t> JsonLength(RowContext&, std::string_view json) {
  return json[0] == '{' || json[0] == '[' ? CountJsonItems(json) : 1;
}

MaybeJson JsonTypeName(RowContext&, std::string_view json) {
  if (json[0] == '{') return "object";
  if (json[0] == '[') return "array";
  if (json[0] == '"') return "string";
  if (json[0] == 'n') return "null";
  if (json[0] == 't' || json[0] == 'f') return "bool";
  if (json.find_first_of(".eE") != std::string_view::npos) return "double";
  if (ParseValue(json, DataType::Int())) return "int";
  if (ParseValue(json, DataType::BigInt())) return "bigint";
  return ParseValue(json, DataType::LargeInt()) ? "largeint" : "double";
}

MaybeJson JsonKeys(RowContext& context, std::string_view json) {
  if (json[0] != '{') return std::nullopt;
  std::string keys = "[";
  for (JsonItems items(json); items.Next();) {
    keys.append(keys.size() == 1 ? "" : ",").append(items.key());
  }
  return context.CopyText(keys += ']');
}

std::string_view ParseOrFail(RowContext& context, std::string_view text) {
  std::string scratch;
  if (const MaybeJson json = TextToJson(context, text, scratch)) return *json;
  Fail(ErrorCode::kBadInput, "json_parse(): {} is not valid JSON: {}; parse_json() gives NULL",
       QuoteForMessage(text), DescribeJsonFault(text, ScanJsonDocument(text)));
}

bool IsValidJson(std::string_view text) { return ScanJsonDocument(text).ok(); }

std::string_view SameText(std::string_view json) { return json; }

std::string_view UnquoteJson(RowContext& context, std::string_view text) {
  if (!text.starts_with('"') || !text.ends_with('"') || !IsValidJson(text)) return text;
  std::string scratch;
  return JsonToText(context, text, scratch);
}

std::string_view ValueAt(const KernelCall& call, size_t arg, size_t row) {
  return call.args()[arg].IsNull(row) ? "null" : DocumentAt(TextReader(call, arg), row);
}

template <bool kIsObject>
Column ContainerKernel(const KernelCall& call) {
  std::string json;
  return ComputeRows(call, [&](RowContext& context, size_t row) {
    json.assign(1, kIsObject ? '{' : '[');
    for (size_t arg = 0; arg < call.args().size(); ++arg) {
      const bool is_key = kIsObject && arg % 2 == 0;
      if (is_key && call.args()[arg].IsNull(row)) {
        Fail(ErrorCode::kBadInput, "json_object(): a key is NULL; give one, as with ifnull()");
      }
      if (arg != 0) json += kIsObject && !is_key ? ':' : ',';
      CheckLength(context, json += ValueAt(call, arg, row));
    }
    return Built(context, json += kIsObject ? '}' : ']');
  });
}

template <JsonPath::Edit kEdit>
Column EditKernel(const KernelCall& call) {
  constexpr bool kRemoves = kEdit == JsonPath::Edit::kRemove;
  constexpr size_t kStride = kRemoves ? 1 : 2;
  std::vector<JsonPathReader> paths = PathsOf(call, kStride);
  std::string json;
  return ComputeRows(call, [&](RowContext& context, size_t row) -> MaybeJson {
    if (call.args()[0].IsNull(row)) return std::nullopt;
    json = ValueAt(call, 0, row);
    for (size_t i = 0, arg = 1; i < paths.size(); ++i, arg += kStride) {
      if (call.args()[arg].IsNull(row)) return std::nullopt;
      const JsonPath& path = paths[i][row];
      if (path.has_wildcard() || (kRemoves && path.is_root())) {
        Fail(ErrorCode::kInvalid, "{}() takes the path of one member or element, not {}",
             call.expr().function->name, QuoteForMessage(path.text()));
      }
      path.Apply(kEdit, kRemoves ? "" : ValueAt(call, arg + 1, row), json);
      CheckLength(context, json);
    }
    return Built(context, json);
  });
}

// A constant path is checked even if no row comes.
ExprPtr AsPath(ExprPtr input) {
  input = AsParameter(std::move(input), kString);
  if (input->kind == ExprKind::kConstant && input->value.is_text()) {
    [[maybe_unused]] const JsonPath checked(input->value.text());
  }
  return input;
}

// The first kDocuments arguments are JSON, and the others paths.
template <TypeId kResult, size_t kDocuments = 1>
ExprPtr BindPaths(const ScalarFunction& function, ExprList args) {
  for (size_t i = 0; i < args.size(); ++i) {
    args[i] = i < kDocuments ? MakeCast(args[i], DataType::Json()) : AsPath(args[i]);
  }
  return Returns<kResult>(function, std::move(args));
}

template <TypeId kResult>
ExprPtr BindExtractAs(const ScalarFunction&, ExprList args) {
  return AsParameter(MakeCall("json_extract", std::move(args)), kResult);
}

constexpr ScalarFunction kExtractUnlessNull = {"json_extract_value",
                                               "",
                                               "json_extract_value(j, path)",
                                               "NULL for null.",
                                               2,
                                               2,
                                               nullptr,
                                               PerValue<UnlessJsonNull>,
                                               NullRule::kStrictOrMore};

ExprPtr BindGetString(const ScalarFunction&, ExprList args) {
  return AsParameter(BindPaths<kJson>(kExtractUnlessNull, std::move(args)), kString);
}

ExprPtr BindParseOrNull(const ScalarFunction&, ExprList args) {
  return MakeCast(args[0], DataType::Json());
}

ExprPtr BindParseOrValue(const ScalarFunction&, ExprList args) {
  ExprPtr other =
      args.size() == 2 ? MakeCall("json_parse", {args[1]}) : MakeCall("json_object", {});
  return MakeCase({MakeIsNull(args[0]), MakeNull(DataType::Json()),
                   MakeCall("coalesce", {MakeCast(args[0], DataType::Json()), std::move(other)})});
}

// For a function of JSON text, which a cast to STRING would unquote.
template <TypeId kResult>
ExprPtr BindOverText(const ScalarFunction& function, ExprList args) {
  if (!args[0]->type.is_json()) args[0] = AsParameter(args[0], kString);
  return Returns<kResult>(function, std::move(args));
}

ExprPtr BindToJson(const ScalarFunction& function, ExprList args) {
  if (!args[0]->type.is_text()) return MakeCast(args[0], DataType::Json());
  return Returns<kJson>(function, std::move(args));
}

ExprPtr ToJson(const ExprPtr& value) { return MakeCall("to_json", {value}); }

void RequirePairs(const ScalarFunction& function, size_t count) {
  if (count % 2 == 0) return;
  Fail(ErrorCode::kInvalid, "the last value of {}() is missing; write {}", function.name,
       function.signature);
}

ExprPtr BindArray(const ScalarFunction& function, ExprList args) {
  for (ExprPtr& arg : args) arg = ToJson(arg);
  return Returns<kJson>(function, std::move(args));
}

ExprPtr BindObject(const ScalarFunction& function, ExprList args) {
  RequirePairs(function, args.size());
  for (size_t i = 0; i < args.size(); i += 2) args[i] = AsParameter(args[i], kString);
  return BindArray(function, std::move(args));
}

// What is edited is written back, so text that is not valid must not turn into NULL.
template <size_t kStride>
ExprPtr BindEdit(const ScalarFunction& function, ExprList args) {
  if (kStride == 2) RequirePairs(function, args.size() - 1);
  if (!args[0]->type.is_json()) args[0] = MakeCall("json_parse", {args[0]});
  for (size_t i = 1; i < args.size(); ++i) {
    args[i] = (i - 1) % kStride == 0 ? AsPath(args[i]) : ToJson(args[i]);
  }
  return Returns<kJson>(function, std::move(args));
}

constexpr NullRule kOrMore = NullRule::kStrictOrMore;

// clang-format off
constexpr ScalarFunction kFunctions[] = {
    {"json_parse", "jsonb_parse", "json_parse(text)", "The value that the text spells, or an error.",
     1, 1, BindOverText<kJson>, PerRow<ParseOrFail>},
    {"parse_json", "json_parse_error_to_null", "parse_json(text)", "The same, or NULL.",
     1, 1, BindParseOrNull},
    {"json_parse_error_to_value", "", "json_parse_error_to_value(text[, other])",
     "The same, or other, which is {} unless given.",
     1, 2, BindParseOrValue},
    {"json_valid", "", "json_valid(text)", "Whether the text is valid JSON.",
     1, 1, BindOverText<kBoolean>, PerRow<IsValidJson>},
    {"to_json", "", "to_json(x)", "The value for x, in which text is a string.",
     1, 1, BindToJson, ValuesToJson},
    {"json_string", "", "json_string(j)", "The JSON as text, in which a string keeps its quotes.",
     1, 1, BindPaths<kString>, PerRow<SameText>},
    {"json_quote", "", "json_quote(text)", "The text in quotes, with escapes.",
     1, 1, Returns<kString, kString>, ValuesToJson},
    {"json_unquote", "", "json_unquote(text)", "The content of a JSON string; other text as it is.",
     1, 1, BindOverText<kString>, PerRow<UnquoteJson>},
    {"json_extract", "json_query jsonb_extract", "json_extract(j, path, ...)",
     "The value at the path; an array of them for several paths or a wildcard. Also j->path.",
     2, kAnyCount, BindPaths<kJson>, ExtractKernel, kOrMore},
    {"get_json_string", "get_json_object", "get_json_string(j, path)",
     "The value as text, without quotes; NULL for null. Also j->>path.",
     2, 2, BindGetString},
    {"json_extract_string", "jsonb_extract_string", "json_extract_string(j, path)",
     "The same, but 'null' for null.",
     2, 2, BindExtractAs<kString>},
    {"json_extract_int", "jsonb_extract_int", "json_extract_int(j, path)", "The value as an INT.",
     2, 2, BindExtractAs<kInt>},
    {"json_extract_bigint", "get_json_bigint get_json_int jsonb_extract_bigint",
     "json_extract_bigint(j, path)", "The value as a BIGINT.",
     2, 2, BindExtractAs<kBigInt>},
    {"json_extract_largeint", "jsonb_extract_largeint", "json_extract_largeint(j, path)",
     "The value as a LARGEINT.",
     2, 2, BindExtractAs<kLargeInt>},
    {"json_extract_double", "get_json_double jsonb_extract_double", "json_extract_double(j, path)",
     "The value as a DOUBLE.",
     2, 2, BindExtractAs<kDouble>},
    {"json_extract_bool", "get_json_bool jsonb_extract_bool", "json_extract_bool(j, path)",
     "The value as a BOOLEAN.",
     2, 2, BindExtractAs<kBoolean>},
    {"json_extract_isnull", "jsonb_extract_isnull", "json_extract_isnull(j, path)",
     "Whether the value is null.",
     2, 2, BindPaths<kBoolean>, PerValue<IsJsonNull>, kOrMore},
    {"json_exists", "json_exists_path jsonb_exists_path", "json_exists(j, path)",
     "Whether the path leads to a value.",
     2, 2, BindPaths<kBoolean>, ExistsKernel},
    {"json_type", "jsonb_type", "json_type(j[, path])",
     "object, array, string, int, bigint, largeint, double, bool or null.",
     1, 2, BindPaths<kString>, PerValue<JsonTypeName>, kOrMore},
    {"json_length", "", "json_length(j[, path])", "The number of members or elements; 1 for a scalar.",
     1, 2, BindPaths<kInt>, PerValue<JsonLength>, kOrMore},
    {"json_keys", "jsonb_keys", "json_keys(j[, path])", "An object's keys, as a JSON array.",
     1, 2, BindPaths<kJson>, PerValue<JsonKeys>, kOrMore},
    {"json_contains", "", "json_contains(j, part[, path])",
     "Whether j equals the part, or has all its members or elements.",
     2, 3, BindPaths<kBoolean, 2>, ContainsKernel, kOrMore},
    {"json_object", "jsonb_object", "json_object(key, x, ...)", "The object of these members.",
     0, kAnyCount, BindObject, ContainerKernel<true>, NullRule::kOwn},
    {"json_array", "jsonb_array", "json_array(x, ...)", "The array of these elements.",
     0, kAnyCount, BindArray, ContainerKernel<false>, NullRule::kOwn},
    {"json_set", "jsonb_set", "json_set(j, path, x, ...)", "j with x put at each path.",
     3, kAnyCount, BindEdit<2>, EditKernel<JsonPath::Edit::kSet>, NullRule::kOwn},
    {"json_insert", "jsonb_insert", "json_insert(j, path, x, ...)", "The same, only where no value is.",
     3, kAnyCount, BindEdit<2>, EditKernel<JsonPath::Edit::kInsert>, NullRule::kOwn},
    {"json_replace", "jsonb_replace", "json_replace(j, path, x, ...)", "The same, only where one is.",
     3, kAnyCount, BindEdit<2>, EditKernel<JsonPath::Edit::kReplace>, NullRule::kOwn},
    {"json_remove", "", "json_remove(j, path, ...)", "j without the value at each path.",
     2, kAnyCount, BindEdit<1>, EditKernel<JsonPath::Edit::kRemove>, NullRule::kOwn},
};
// clang-format on

}  // namespace

std::span<const ScalarFunction> JsonFunctions() { return kFunctions; }

const ScalarFunction& ExtractUnlessNullFunction() { return kExtractUnlessNull; }

}  // namespace stele
