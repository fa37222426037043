#include <algorithm>
#include <array>
#include <cmath>

#include "libexec/expr/aggregate.h"
#include "libexec/expr/exact.h"
#include "libexec/expr/expr_tree.h"
#include "tests/expr/test_expr.h"

namespace stele {
namespace {

// A whole number of any size that these tests reach, in ten's complement, lowest digit first.
class Big {
 public:
  Big(Int128 value) {  // NOLINT(google-explicit-constructor)
    for (int& digit : digits_) {
      digit = static_cast<int>(value % 10);
      value /= 10;
    }
    Normalize();
  }

  bool negative() const { return digits_.back() == 9; }
  int sign() const { return negative() ? -1 : digits_ == Big(0).digits_ ? 0 : 1; }
  Big Abs() const { return negative() ? Big(0) - *this : *this; }

  friend Big operator+(Big a, const Big& b) { return a.AddMultiple(b, 1, 0); }
  friend Big operator-(Big a, const Big& b) { return a.AddMultiple(b, -1, 0); }
  friend Big operator*(const Big& a, const Big& b) {
    Big product = 0;
    for (size_t i = 0; i < kDigits; ++i) {
      if (a.digits_[i] == 0) continue;
      for (size_t j = 0; i + j < kDigits; ++j)
        product.digits_[i + j] += a.digits_[i] * b.digits_[j];
    }
    product.Normalize();
    return product;
  }
  Big TimesTenTo(int power) const { return Big(0).AddMultiple(*this, 1, power); }

  bool IsWithin(IntegerBounds limits) const {
    return (*this - limits.min).sign() >= 0 && (*this - limits.max).sign() <= 0;
  }

 private:
  static constexpr size_t kDigits = 124;

  Big& AddMultiple(const Big& other, int factor, size_t shift) {
    for (size_t i = shift; i < kDigits; ++i) digits_[i] += factor * other.digits_[i - shift];
    Normalize();
    return *this;
  }
  void Normalize() {
    int carry = 0;
    for (int& digit : digits_) {
      const int total = digit + carry;
      digit = (total % 10 + 10) % 10;
      carry = (total - digit) / 10;
    }
  }

  std::array<int, kDigits> digits_;
};

// Checks that `result` is dividend / divisor, truncated or else rounded half away from zero, and
// that there is none only if that does not fit the type.
void CheckQuotient(const std::optional<Value>& result, Big dividend, Big divisor, bool rounded,
                   DataType type) {
  const int sign = dividend.sign() * divisor.sign();
  dividend = dividend.Abs() * 2 + (rounded ? divisor.Abs() : 0);
  divisor = divisor.Abs() * 2;
  const IntegerBounds limits = LimitsOf(type);
  const Big past_limit = Big(sign < 0 ? limits.min : limits.max).Abs() + 1;
  REQUIRE(result.has_value() == (dividend - past_limit * divisor).negative());
  if (!result) return;
  const Big remainder = dividend - Big(result->integer()) * (sign < 0 ? -1 : 1) * divisor;
  REQUIRE(!remainder.negative());
  REQUIRE((remainder - divisor).negative());
}

struct Sample {
  DataType type;
  Int128 value;

  Column AsColumn() const { return ColumnOf(type.physical(), {Value::Integer(value)}); }
  ExprPtr AsConstant() const { return MakeConstant(Value::Integer(value), type); }
};

DataType RandomExactType(Dice& dice) {
  if (dice.OneIn(3)) return {static_cast<TypeId>(dice.Between(2, 6))};
  const int precision = dice.OneIn(3) ? 38 : dice.Between(1, dice.OneIn(2) ? 18 : 38);
  return DataType::Decimal(precision, dice.Between(0, dice.OneIn(2) ? precision : precision / 4));
}

Int128 RandomValue(Dice& dice, DataType type) {
  const IntegerBounds limits = LimitsOf(type);
  if (dice.OneIn(10)) return dice.Pick(std::array<Int128, 4>{limits.min, limits.max, -1, 1});
  return std::clamp(dice.Digits(AsDecimal(type).precision), limits.min, limits.max);
}

Sample RandomSample(Dice& dice) {
  const DataType type = RandomExactType(dice);
  return {type, RandomValue(dice, type)};
}

TEST_CASE("exact arithmetic is exact, or overflows just when the result does not fit") {
  Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    const Sample a = RandomSample(dice);
    const Sample b = RandomSample(dice);
    const int a_scale = a.type.scale;
    const int b_scale = b.type.scale;
    const ExprPtr right = dice.OneIn(2) ? b.AsConstant() : MakeColumn(1, b.type);
    for (const std::string name : {"add", "subtract", "multiply", "divide", "int_divide"}) {
      const ExprPtr expr = MakeCall(name, {MakeColumn(0, a.type), right});
      const DataType type = expr->type;
      if (type.is_floating()) continue;
      CAPTURE(name);
      const auto result = UnlessOverflow([&] {
        return Evaluate(expr, {a.AsColumn(), b.AsColumn()})[0];
      });
      if (name == "multiply") {
        CheckQuotient(result, Big(a.value) * b.value,
                      Big(1).TimesTenTo(a_scale + b_scale - type.scale), true, type);
      } else if (name.ends_with("divide") && b.value == 0) {
        REQUIRE(result == Value());
      } else if (name.ends_with("divide")) {
        CheckQuotient(result, Big(a.value).TimesTenTo(b_scale + type.scale),
                      Big(b.value).TimesTenTo(a_scale), false, type);
      } else if (type.scale == std::max(a_scale, b_scale)) {
        const Big x = Big(a.value).TimesTenTo(type.scale - a_scale);
        const Big y = Big(b.value).TimesTenTo(type.scale - b_scale);
        CheckQuotient(result, name == "add" ? x + y : x - y, 1, false, type);
      }
    }
  }
}

TEST_CASE("exact numbers compare and cast exactly, whatever their types") {
  Dice dice(2);
  for (int round = 0; round < 1000; ++round) {
    CAPTURE(round);
    const Sample a = RandomSample(dice);
    Sample b = RandomSample(dice);
    const Value cast = Evaluate(MakeCast(MakeColumn(0, a.type), b.type), {a.AsColumn()})[0];
    CheckQuotient(cast.is_null() ? std::nullopt : std::optional(cast),
                  Big(a.value).TimesTenTo(b.type.scale), Big(1).TimesTenTo(a.type.scale),
                  b.type.is_decimal(), b.type);
    if (!cast.is_null() && dice.OneIn(2)) b.value = cast.integer();
    const int order =
        (Big(a.value).TimesTenTo(b.type.scale) - Big(b.value).TimesTenTo(a.type.scale)).sign();
    const bool answers[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0,
                            order == 0};
    const size_t op = dice.Below(7);
    for (const ExprPtr& left : {a.AsConstant(), MakeColumn(0, a.type)}) {
      for (const ExprPtr& right : {b.AsConstant(), MakeColumn(1, b.type)}) {
        REQUIRE(Evaluate(MakeCompare(static_cast<CompareOp>(op), left, right),
                         {a.AsColumn(), b.AsColumn()})[0] == Value::Integer(answers[op]));
      }
    }
  }
}

TEST_CASE("decimal results have Doris's types") {
  const auto type_of = [](const char* name, int p1, int s1, int p2, int s2) {
    return ToString(MakeCall(name, {MakeColumn(0, DataType::Decimal(p1, s1)),
                                    MakeColumn(1, DataType::Decimal(p2, s2))})
                        ->type);
  };
  CHECK(type_of("add", 15, 2, 5, 4) == "DECIMAL(18,4)");
  CHECK(type_of("add", 38, 2, 10, 4) == "DECIMAL(38,2)");
  CHECK(type_of("mod", 15, 2, 5, 4) == "DECIMAL(17,4)");
  CHECK(type_of("multiply", 20, 5, 21, 6) == "DECIMAL(38,8)");
  CHECK(type_of("multiply", 38, 9, 38, 9) == "DECIMAL(38,6)");
  CHECK(type_of("divide", 15, 2, 5, 4) == "DECIMAL(23,6)");
  CHECK(type_of("divide", 38, 7, 38, 7) == "DECIMAL(38,10)");
}

TEST_CASE("narrowing keeps every value, and bounds hold") {
  Dice dice(3);
  const DataType types[] = {DataType::Decimal(15, 2), DataType::Decimal(30, 4), DataType::BigInt(),
                            DataType::LargeInt()};
  int narrowed_roots = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<IntegerBounds> bounds;
    std::vector<Column> columns;
    std::vector<ExprPtr> made = {MakeConstant(Value::Integer(-15), DataType::Decimal(2, 1))};
    for (const DataType type : types) {
      const auto [min, max] = std::minmax({dice.Digits(7), dice.Digits(7)});
      bounds.push_back({min, max});
      Values values(8);
      for (Value& value : values) value = Value::Integer(dice.OneIn(2) ? min : max);
      made.push_back(MakeColumn(columns.size(), type));
      columns.push_back(ColumnOf(type.physical(), values));
    }
    for (int step = 0; step < 4; ++step) {
      const ExprPtr a = made.back();
      const ExprPtr b = dice.Pick(made);
      const char* const names[] = {"add", "subtract", "multiply", "multiply", "mod"};
      made.push_back(dice.OneIn(6)   ? MakeCast(a, RandomExactType(dice))
                     : dice.OneIn(6) ? MakeCase({MakeCompare(CompareOp::kLess, a, b), a, b})
                                     : MakeCall(dice.Pick(names), {a, b}));
    }
    const ExprPtr expr = made.back();
    const ColumnBounds bounds_of = [&](ColumnId id) { return bounds[id]; };
    const ExprPtr narrow = NarrowArithmetic(expr, bounds_of);
    CAPTURE(round);
    REQUIRE(narrow->type.id == expr->type.id);
    REQUIRE(narrow->type.scale == expr->type.scale);
    narrowed_roots += narrow->type.physical() != expr->type.physical() ? 1 : 0;
    for (size_t row = 0; row < 8; ++row) {
      const auto value_of = [&](const ExprPtr& e) {
        return UnlessOverflow([&] {
          return Evaluate(e, Batch{columns, 8}.Slice(row, 1).columns)[0];
        });
      };
      const std::optional<Value> value = value_of(expr);
      REQUIRE(value_of(narrow) == value);
      if (value && !value->is_null())
        REQUIRE(Contains(*BoundsOf(expr, bounds_of), value->integer()));
    }
  }
  CHECK(narrowed_roots > 30);
}

// Feeds rows to two accumulators, by rows and by runs, and merges them in reverse group order.
std::unique_ptr<Accumulator> Accumulate(const AggregateCall& call, const Column& input,
                                        const std::vector<uint32_t>& groups, uint32_t group_count) {
  const size_t half = groups.size() / 2;
  auto by_rows = MakeAccumulator(call);
  by_rows->Resize(group_count);
  by_rows->Update(std::array{input.Slice(0, half)}, RowSpan(groups).first(half));
  std::vector<uint32_t> run_groups;
  std::vector<uint32_t> ends;
  for (size_t i = half; i < groups.size(); ++i) {
    if (i + 1 < groups.size() && groups[i + 1] == groups[i]) continue;
    run_groups.push_back(group_count - 1 - groups[i]);
    ends.push_back(i + 1 - half);
  }
  const auto by_runs = MakeAccumulator(call);
  by_runs->Resize(group_count);
  by_runs->UpdateRuns(std::array{input.Slice(half, groups.size() - half)}, run_groups, ends);
  std::vector<uint32_t> sources(group_count);
  std::iota(sources.begin(), sources.end(), 0);
  by_rows->Merge(*by_runs, sources, std::vector(sources.rbegin(), sources.rend()));
  return by_rows;
}

// Checks that `result` is the values' sum divided by `count`.
void CheckTotal(const AggregateCall& call, const Values& values, int64_t count,
                const std::optional<Value>& result) {
  if (call.type.is_floating()) {
    long double sum = 0;
    double largest = 0;
    for (const Value& value : values) {
      const long double term =
          value.is_real() ? value.real() : static_cast<long double>(value.integer());
      sum += term;
      largest = std::max(largest, std::abs(static_cast<double>(term)));
    }
    REQUIRE(std::abs(result->real() - sum / count) <= largest * 1e-12);
    return;
  }
  Big sum = 0;
  for (const Value& value : values) sum = sum + value.integer();
  CheckQuotient(result, sum.TimesTenTo(call.type.scale - call.args[0]->type.scale), count, true,
                call.type);
}

void CheckAggregate(const std::string& name, const AggregateCall& call, Values values,
                    const std::optional<Value>& result) {
  std::erase(values, Value());
  std::sort(values.begin(), values.end());
  if (name == "count") {
    REQUIRE(result == Value::Integer(values.size()));
  } else if (values.empty()) {
    REQUIRE(result == Value());
  } else if (name == "min" || name == "max") {
    REQUIRE(result == (name == "min" ? values.front() : values.back()));
  } else if (name == "any_value") {
    REQUIRE(std::binary_search(values.begin(), values.end(), *result));
  } else {
    CheckTotal(call, values, static_cast<int64_t>(name == "avg" ? values.size() : 1), result);
  }
}

TEST_CASE("aggregates agree with a model, by rows, by runs and merged") {
  Dice dice(4);
  const DataType types[] = {DataType::Int(),          DataType::BigInt(),
                            DataType::LargeInt(),     DataType::Decimal(12, 2),
                            DataType::Decimal(18, 0), DataType::Decimal(38, 5),
                            DataType::Double(),       DataType::String()};
  for (size_t round = 0; round < 64; ++round) {
    const DataType type = types[round % std::size(types)];
    const auto group_count = static_cast<uint32_t>(dice.Pick(std::array{2, 5, 40}));
    const size_t run_rows = dice.Pick(std::array{1, 4, 100});
    const bool nullable = dice.OneIn(2);
    Values values(dice.Between(1, 500));
    std::vector<uint32_t> groups;
    std::vector<Values> members(group_count);
    for (Value& value : values) {
      if (nullable && dice.OneIn(3)) {
        value = Value();
      } else if (type.is_text()) {
        value = Value::Text(std::string(dice.Below(30), 'x') + std::to_string(dice.Below(100)));
      } else {
        value = type.is_floating() ? Value::Real(dice.Between(-99, 99) / 4.0)
                                   : Value::Integer(RandomValue(dice, type));
      }
      // The last group stays empty.
      groups.push_back(groups.empty() || dice.OneIn(run_rows) ? dice.Below(group_count - 1)
                                                              : groups.back());
      members[groups.back()].push_back(value);
    }
    for (const std::string name : {"count", "min", "max", "any_value", "sum", "avg"}) {
      if (type.is_text() && name == "sum") break;
      CAPTURE(round);
      CAPTURE(name);
      const AggregateCall call = MakeAggregate(name, {MakeColumn(0, type)}, false);
      const auto accumulator =
          Accumulate(call, ColumnOf(type.physical(), values), groups, group_count);
      for (uint32_t group = 0; group < group_count; ++group) {
        CheckAggregate(name, call, members[group],
                       UnlessOverflow([&] { return accumulator->Finish(group, 1).ValueAt(0); }));
      }
    }
  }
}

TEST_CASE("a sum is exact at the limits of its fast paths") {
  const AggregateCall call = MakeAggregate("sum", {MakeColumn(0, DataType::Decimal(18, 0))}, false);
  constexpr size_t kRows = 20'006;
  ForEachInstructionSet([&] {
    for (const uint32_t group_count : {1, 4, 7, 20}) {
      const std::vector<uint32_t> groups(kRows, group_count - 1);
      for (const int bits : {40, 41, 42, 49, 50, 53, 59}) {
        for (const Int128 value : {(Int128{1} << bits) - 1, -(Int128{1} << bits)}) {
          const Column input = Column::Repeat(Physical::kInt64, Value::Integer(value), kRows);
          Values expected(group_count);
          expected.back() = Value::Integer(value * kRows);
          CHECK(ValuesOf(Accumulate(call, input, groups, group_count)->Finish(0, group_count)) ==
                expected);
        }
      }
    }
  });
}

TEST_CASE("variance stays accurate far from zero") {
  Values values;
  for (const int offset : {4, 7, 13, 16}) values.push_back(Value::Real(1e12 + offset));
  const auto spread = [&](const char* name) {
    const AggregateCall call = MakeAggregate(name, {MakeColumn(0, DataType::Double())}, false);
    CHECK(ValueOverNoRows(call).is_null());
    return Accumulate(call, ColumnOf(Physical::kDouble, values), {0, 0, 0, 0}, 1)
        ->Finish(0, 1)
        .ValueAt(0);
  };
  CHECK(spread("variance") == Value::Real(22.5));
  CHECK(spread("stddev_samp") == Value::Real(std::sqrt(30.0)));
}

}  // namespace
}  // namespace stele
