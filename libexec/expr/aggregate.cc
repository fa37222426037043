#include "libexec/expr/aggregate.h"

#include <algorithm>
#include <map>

#include "libexec/expr/aggregate_forms.h"
#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/function.h"
#include "libexec/expr/function_entry.h"
#include "libexec/expr/function_keys.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/opaque.h"
#include "libexec/expr/partial_aggregates.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {

struct AggregateFunction : FunctionEntry {
  // Casts the arguments and picks the type.
  void (*bind)(AggregateCall& call);
  std::unique_ptr<Accumulator> (*make)(const AggregateCall& call);
  size_t min_args = 1;
  size_t max_args = 1;
};

namespace {

constexpr int kMinAverageScale = 4;

void BindCount(AggregateCall& call) {
  call.type = DataType::BigInt();
  if (call.distinct) return;
  std::erase_if(call.args, [](const ExprPtr& arg) { return !arg->value.is_null(); });
}

void BindCountIf(AggregateCall& call) {
  call.args[0] = MakeCondition(call.args[0]);
  call.type = DataType::BigInt();
}

DataType BindNumber(AggregateCall& call) {
  if (call.args[0]->type.is_temporal()) {
    Fail(ErrorCode::kInvalid, "{} takes a number, not a {}", call.function->name,
         ToString(call.args[0]->type));
  }
  call.args[0] = AsNumber(call.args[0]);
  return call.args[0]->type;
}

void BindSum(AggregateCall& call) {
  const DataType input = BindNumber(call);
  call.type = input.is_decimal() ? DataType::Decimal(kMaxDecimalPrecision, input.scale)
                                 : CommonType(input, DataType::BigInt());
}

void BindAverage(AggregateCall& call) {
  const DataType input = BindNumber(call);
  const int scale = std::max<int>(input.scale, kMinAverageScale);
  call.type =
      input.is_decimal() ? DataType::Decimal(kMaxDecimalPrecision, scale) : DataType::Double();
}

void BindPick(AggregateCall& call) {
  call.distinct = false;
  call.type = call.args[0]->type;
}

void BindExtreme(AggregateCall& call) {
  RefuseOpaque(call.args[0]->type, "compared");
  BindPick(call);
}

template <TypeId kSet, TypeId kResult>
void BindUnion(AggregateCall& call) {
  call.args[0] = MakeCast(call.args[0], DataType{kSet});
  call.distinct = false;
  call.type = DataType{kResult};
}

void BindDistinctEstimate(AggregateCall& call) {
  BindExtreme(call);
  call.type = DataType::BigInt();
}

void BindSpread(AggregateCall& call) {
  BindNumber(call);
  call.type = DataType::Double();
  call.args[0] = MakeCast(call.args[0], call.type);
}

template <bool kOfSample, bool kTakeRoot>
std::unique_ptr<Accumulator> Spread(const AggregateCall&) {
  return MakeSpread(kOfSample, kTakeRoot);
}

// The first argument is NULL where either is.
void BindCovariation(AggregateCall& call) {
  for (int turn = 0; turn < 2; ++turn) {
    BindSpread(call);
    std::swap(call.args[0], call.args[1]);
  }
  call = WithFilter(call, MakeNot(MakeIsNull(call.args[1])));
}

template <Covariation kMeasure>
std::unique_ptr<Accumulator> Covary(const AggregateCall&) {
  return MakeCovariation(kMeasure);
}

// These become other aggregates.
template <bool kOfAll>
void BindTruth(AggregateCall& call) {
  call = MakeAggregate(kOfAll ? "min" : "max", {MakeCondition(call.args[0])}, false);
}

void BindDistinctCount(AggregateCall& call) { call = MakeAggregate("count", call.args, true); }

template <bool kCounts>
void BindBitmapOfIntegers(AggregateCall& call) {
  call = MakeAggregate(kCounts ? "bitmap_union_count" : "bitmap_union",
                       {MakeCall("to_bitmap", call.args)}, false);
}

void BindPickByKey(AggregateCall& call) {
  RefuseOpaque(call.args[1]->type, "compared");
  BindPick(call);
}

template <bool kOfGreatest>
std::unique_ptr<Accumulator> PickByKey(const AggregateCall& call) {
  return MakePickerByKey(call, kOfGreatest);
}

void BindPercentile(AggregateCall& call) {
  BindSpread(call);
  call.args.resize(2);
  call.args[1] = MakeCast(call.args[1], DataType::Double());
  const Value& fraction = call.args[1]->value;
  if (fraction.is_null() || !(fraction.real() >= 0 && fraction.real() <= 1)) {
    Fail(ErrorCode::kInvalid, "{} takes a constant fraction from 0 to 1", call.function->name);
  }
}

void BindMedian(AggregateCall& call) {
  BindSpread(call);
  call.args.push_back(MakeConstant(Value::Real(0.5), DataType::Double()));
}

// The parser makes the arguments that collect.cc describes. `text` takes the place of the value,
// which becomes the last sort key.
void BindList(AggregateCall& call, ExprPtr text, DataType type) {
  const ExprPtr value = std::exchange(call.args[0], std::move(text));
  call.type = type;
  call.args[1] = AsParameter(call.args[1], TypeId::kString);
  if (call.args[1]->kind != ExprKind::kConstant) {
    Fail(ErrorCode::kInvalid, "{} takes a constant separator", call.function->name);
  }
  for (size_t key = 2; key < call.args.size(); key += 2) {
    RefuseOpaque(call.args[key]->type, "sorted");
    if (call.distinct && !SameExpr(call.args[key], value)) {
      Fail(ErrorCode::kInvalid, "{} of distinct values can be ordered only by those values",
           call.function->name);
    }
  }
  if (value == call.args[0] || value->type.is_opaque()) return;
  call.args.push_back(value);
  call.args.push_back(MakeConstant(Value::Text("ASC NULLS FIRST"), DataType::String()));
}

void BindGroupConcat(AggregateCall& call) {
  BindList(call, AsParameter(call.args[0], TypeId::kString), DataType::String());
}

template <bool kKeepsNulls, bool kDistinct>
void BindArray(AggregateCall& call) {
  call.distinct |= kDistinct;
  ExprPtr element = MakeCall("to_json", {call.args[0]});
  if (kKeepsNulls) {
    element = MakeCall("coalesce", {element, MakeConstant(Value::Text("null"), DataType::Json())});
  }
  BindList(call, std::move(element), DataType::Json());
}

// clang-format off
constexpr AggregateFunction kAggregates[] = {
    {{"count", "", "count(x)", "The number of rows where x is not NULL; count(*) counts all."},
     BindCount, MakeCount, 0, kAnyCount},
    {{"count_if", "countif", "count_if(condition)", "The number of rows where it is TRUE."},
     BindCountIf, MakeCountIf},
    {{"multi_distinct_count", "", "multi_distinct_count(x)", "As count(DISTINCT x)."},
     BindDistinctCount, nullptr},
    {{"bool_and", "", "bool_and(condition)", "Whether it is TRUE wherever it is not NULL."},
     BindTruth<true>, nullptr},
    {{"bool_or", "", "bool_or(condition)", "Whether it is TRUE anywhere."},
     BindTruth<false>, nullptr},
    {{"sum", "", "sum(x)", "The total."},
     BindSum, MakeSum},
    {{"avg", "mean", "avg(x)", "The mean."},
     BindAverage, MakeAverage},
    {{"min", "", "min(x)", "The least value."},
     BindExtreme, MakeMin},
    {{"max", "", "max(x)", "The greatest value."},
     BindExtreme, MakeMax},
    {{"min_by", "arg_min argmin", "min_by(x, key)", "The x of the row with the least key."},
     BindPickByKey, PickByKey<false>, 2, 2},
    {{"max_by", "arg_max argmax", "max_by(x, key)", "The x of the row with the greatest key."},
     BindPickByKey, PickByKey<true>, 2, 2},
    {{"any_value", "", "any_value(x)", "Some value that is not NULL."},
     BindPick, MakeAnyValue},
    {{"group_concat", "string_agg listagg", "group_concat(x[, separator] [ORDER BY ...])",
      "The values as text, with the separator, by default a comma, between them."},
     BindGroupConcat, MakeCollector, 2, kAnyCount},
    {{"array_agg", "list", "array_agg(x [ORDER BY ...])",
      "A JSON array of the values, with null for NULL."},
     BindArray<true, false>, MakeCollector, 2, kAnyCount},
    {{"collect_list", "", "collect_list(x [ORDER BY ...])",
      "A JSON array of the values that are not NULL."},
     BindArray<false, false>, MakeCollector, 2, kAnyCount},
    {{"collect_set", "", "collect_set(x [ORDER BY ...])", "As collect_list, without repeats."},
     BindArray<false, true>, MakeCollector, 2, kAnyCount},
    {{"var_pop", "variance variance_pop", "var_pop(x)", "The population variance, as DOUBLE."},
     BindSpread, Spread<false, false>},
    {{"var_samp", "variance_samp", "var_samp(x)", "The sample variance; NULL for one row."},
     BindSpread, Spread<true, false>},
    {{"stddev_pop", "stddev std", "stddev_pop(x)", "The square root of var_pop."},
     BindSpread, Spread<false, true>},
    {{"stddev_samp", "", "stddev_samp(x)", "The square root of var_samp."},
     BindSpread, Spread<true, true>},
    {{"covar_pop", "covar", "covar_pop(x, y)", "The population covariance."},
     BindCovariation, Covary<Covariation::kOfPopulation>, 2, 2},
    {{"covar_samp", "", "covar_samp(x, y)", "The sample covariance; NULL for one row."},
     BindCovariation, Covary<Covariation::kOfSample>, 2, 2},
    {{"corr", "", "corr(x, y)", "Pearson's correlation; 0 if x or y never varies."},
     BindCovariation, Covary<Covariation::kCorrelation>, 2, 2},
    {{"percentile", "percentile_cont quantile_cont", "percentile(x, p)",
      "The DOUBLE at the fraction p of the sorted values, interpolated between the nearest two."},
     BindPercentile, MakePercentile, 2, 2},
    {{"percentile_approx", "", "percentile_approx(x, p[, compression])",
      "As percentile, and as exact; the compression has no effect."},
     BindPercentile, MakePercentile, 2, 3},
    {{"median", "", "median(x)", "The percentile at 0.5."},
     BindMedian, MakePercentile},
    {{"bitmap_union", "", "bitmap_union(b)", "The union of the sets."},
     BindUnion<TypeId::kBitmap, TypeId::kBitmap>, MakeBitmapUnion},
    {{"bitmap_union_count", "", "bitmap_union_count(b)", "The size of the union of the sets."},
     BindUnion<TypeId::kBitmap, TypeId::kBigInt>, MakeBitmapUnion},
    {{"bitmap_agg", "", "bitmap_agg(n)", "The set of the integers."},
     BindBitmapOfIntegers<false>, nullptr},
    {{"bitmap_union_int", "", "bitmap_union_int(n)", "The size of that set."},
     BindBitmapOfIntegers<true>, nullptr},
    {{"hll_union", "hll_raw_agg", "hll_union(h)", "The union of the sketches."},
     BindUnion<TypeId::kHll, TypeId::kHll>, MakeHllUnion},
    {{"hll_union_agg", "", "hll_union_agg(h)", "The count of the union of the sketches."},
     BindUnion<TypeId::kHll, TypeId::kBigInt>, MakeHllUnion},
    {{"approx_count_distinct", "ndv", "approx_count_distinct(x)",
      "The number of distinct values, as an HLL counts them."},
     BindDistinctEstimate, MakeHllUnion},
};
// clang-format on

// SQL can name none of these.
constexpr AggregateFunction Internal(std::string_view name,
                                     decltype(AggregateFunction::make) make) {
  return {{name, "", "", ""}, nullptr, make};
}

template <bool kOfGreatest>
std::unique_ptr<Accumulator> Ties(const AggregateCall& call) {
  return MakeTieCounter(call, kOfGreatest);
}

constexpr AggregateFunction kMinTies = Internal("min_ties", Ties<false>);
constexpr AggregateFunction kMaxTies = Internal("max_ties", Ties<true>);

constexpr AggregateFunction kPartsAverage = Internal(kAverageOfParts, MakePartsAverage);
constexpr AggregateFunction kRepeatedSum = Internal("sum_repeated", MakeRepeatedSum);
constexpr AggregateFunction kRepeatedAverage = Internal("avg_repeated", MakeRepeatedAverage);

const std::map<std::string_view, const AggregateFunction*>& AggregateIndex() {
  static const auto index = [] {
    std::map<std::string_view, const AggregateFunction*> names;
    for (const AggregateFunction& function : kAggregates) {
      names[function.name] = &function;
      for (const std::string_view alias : SplitAliases(function.aliases)) names[alias] = &function;
    }
    return names;
  }();
  return index;
}

const AggregateFunction* FindAggregate(std::string_view name) {
  const auto found = AggregateIndex().find(name);
  return found == AggregateIndex().end() ? nullptr : found->second;
}

}  // namespace

bool IsAggregateFunction(std::string_view name) { return FindAggregate(name) != nullptr; }

const AggregateFunction* AggregateFunctionByKey(std::string_view key) {
  for (const AggregateFunction* internal :
       {&kMinTies, &kMaxTies, &kPartsAverage, &kRepeatedSum, &kRepeatedAverage}) {
    if (internal->name == key) return internal;
  }
  return FindAggregate(key);
}

std::vector<std::string> AggregateFunctionNames() {
  std::vector<std::string> names;
  for (const auto& entry : AggregateIndex()) names.emplace_back(entry.first);
  return names;
}

std::vector<FunctionEntry> AggregateEntries() {
  return {std::begin(kAggregates), std::end(kAggregates)};
}

std::string_view FunctionName(const AggregateCall& call) { return call.function->name; }

AggregateCall MakeAggregate(std::string_view name, std::vector<ExprPtr> args, bool distinct) {
  const AggregateFunction* const function = FindAggregate(name);
  if (function == nullptr) {
    Fail(ErrorCode::kNotFound, "unknown aggregate function {}{}", QuoteForMessage(name),
         DidYouMean(name, AggregateFunctionNames()));
  }
  if (function->make == MakeCount) {
    if (distinct && args.size() == 1 && args[0]->type.is_set()) {
      const bool is_bitmap = args[0]->type.id == TypeId::kBitmap;
      return MakeAggregate(is_bitmap ? "bitmap_union_count" : "hll_union_agg", std::move(args),
                           false);
    }
    if (distinct ? args.empty() : args.size() > 1) {
      Fail(ErrorCode::kInvalid, "write count(*), count(x) or count(DISTINCT x, ...)");
    }
  } else if (function->max_args == 1 && args.size() != 1) {
    Fail(ErrorCode::kInvalid, "{} takes one argument, not {}", name, args.size());
  } else if (args.size() < function->min_args || args.size() > function->max_args) {
    Fail(ErrorCode::kInvalid, "{} does not take {} argument{}; write {}", name, args.size(),
         args.size() == 1 ? "" : "s", function->signature);
  }
  AggregateCall call{function, std::move(args), distinct, {}};
  function->bind(call);
  if (call.distinct) {
    for (const ExprPtr& arg : call.args) RefuseSet(arg->type, "compared");
  }
  return call;
}

// Every accumulator skips the rows whose first argument is NULL.
AggregateCall WithFilter(AggregateCall call, const ExprPtr& condition) {
  if (condition == nullptr) return call;
  if (call.args.empty()) call.args.push_back(MakeBoolean(true));
  call.args[0] = MakeCase({condition, call.args[0], MakeNull(call.args[0]->type)});
  return call;
}

bool KeepsItsValues(const AggregateCall& call) {
  return call.function->make == MakePercentile || call.function->make == MakeCollector;
}

std::optional<Column> AggregateKeptValues(const AggregateCall& call, std::span<const Column> args,
                                          RowSpan begins, RowSpan ends) {
  if (call.function->make == MakePercentile) return PercentileOfFrames(call, args, begins, ends);
  if (call.function->make == MakeCollector) return CollectFrames(call, args, begins, ends);
  return std::nullopt;
}

AggregateCall MakeTies(bool of_greatest, ExprPtr value, ExprPtr weight) {
  return {of_greatest ? &kMaxTies : &kMinTies,
          {std::move(value), std::move(weight)},
          false,
          DataType::BigInt()};
}

AggregateCall MakeAverageOfParts(ExprPtr sum, ExprPtr count, DataType type) {
  return {&kPartsAverage, {std::move(sum), std::move(count)}, false, type};
}

AggregateCall MakeRepeated(AggregateCall call, ExprPtr rows) {
  call.function = call.function->make == MakeSum ? &kRepeatedSum : &kRepeatedAverage;
  call.args.push_back(std::move(rows));
  return call;
}

Value ValueOverNoRows(const AggregateCall& call) {
  const std::unique_ptr<Accumulator> accumulator = MakeAccumulator(call);
  accumulator->Resize(1);
  return accumulator->Finish(0, 1).ValueAt(0);
}

std::unique_ptr<Accumulator> MakeAccumulator(const AggregateCall& call) {
  return call.function->make(call);
}

}  // namespace stele
