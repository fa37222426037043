#include <benchmark/benchmark.h>

#include <numeric>
#include <random>

#include "libexec/expr/aggregate.h"
#include "libexec/expr/evaluator.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/narrow.h"
#include "libstore/column/column_builder.h"

namespace stele {
namespace {

constexpr int64_t kMaxValue = 10'000;
const std::vector<ColumnId> kLayout = {0, 1, 2, 3, 4};

ExprPtr Amount(ColumnId id) { return MakeColumn(id, DataType::Decimal(15, 2)); }
ExprPtr Note() { return MakeColumn(3, DataType::String()); }
ExprPtr CodedNote() { return MakeColumn(4, DataType::String()); }
ExprPtr Number(int value) { return MakeConstant(Value::Integer(value), DataType::TinyInt()); }
ExprPtr Text(const char* text) { return MakeConstant(Value::Text(text), DataType::String()); }

// Three columns of numbers, one of free text and one of text in a dictionary.
Batch MakeBatch() {
  std::mt19937_64 random(1);
  Batch batch{{}, kBatchRows};
  for (int i = 0; i < 3; ++i) {
    Column& column = batch.columns.emplace_back(Column::Allocate(Physical::kInt64, kBatchRows));
    std::generate_n(column.mutable_values<int64_t>(), kBatchRows,
                    [&] { return random() % kMaxValue; });
  }
  const char* const words[] = {"the ",   "parcel ", "arrived ", "late ",  "again ", "and ",
                               "was ",   "left ",   "at ",      "door ",  "by ",    "courier ",
                               "today ", "please ", "call ",    "first ", "no ",    "refund "};
  ColumnBuilder notes(Physical::kString);
  for (size_t row = 0; row < kBatchRows; ++row) {
    std::string note;
    for (const size_t size = 20 + random() % 50; note.size() < size;) {
      note += words[random() % std::size(words)];
    }
    notes.Append(Value::Text(note));
  }
  batch.columns.push_back(notes.Finish());
  Column& coded = batch.columns.emplace_back(
      Column::AllocateCodes(std::make_shared<Column>(batch.columns[3].Slice(0, 100)), kBatchRows));
  std::generate_n(coded.mutable_codes(), kBatchRows, [&] { return random() % 100; });
  return batch;
}

void CountRows(benchmark::State& state) {
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(kBatchRows));
}

void Filter(benchmark::State& state, const ExprPtr& condition) {
  const Batch batch = MakeBatch();
  FilterEvaluator filter(condition, kLayout);
  Array<uint32_t> kept(kBatchRows);
  for (auto _ : state) benchmark::DoNotOptimize(filter.Select(batch, kept.data()));
  CountRows(state);
}

void Project(benchmark::State& state, const ExprPtr& expr) {
  const Batch batch = MakeBatch();
  ExprEvaluator evaluator({&expr, 1}, kLayout);
  for (auto _ : state) benchmark::DoNotOptimize(evaluator.Evaluate(batch));
  CountRows(state);
}

// The argument is the number of groups.
void Aggregate(benchmark::State& state, const char* name) {
  const Batch batch = MakeBatch();
  const auto accumulator = MakeAccumulator(MakeAggregate(name, {Amount(0)}, false));
  const auto group_count = static_cast<size_t>(state.range(0));
  accumulator->Resize(group_count);
  std::mt19937_64 random(1);
  std::vector<uint32_t> groups(kBatchRows);
  for (uint32_t& group : groups) group = static_cast<uint32_t>(random() % group_count);
  for (auto _ : state) accumulator->Update({batch.columns.data(), 1}, groups);
  CountRows(state);
}

ExprPtr Less(ColumnId a, ColumnId b) { return MakeCompare(CompareOp::kLess, Amount(a), Amount(b)); }

ExprPtr Product() {
  const ExprPtr net =
      MakeCall("multiply", {Amount(0), MakeCall("subtract", {Number(1), Amount(1)})});
  return MakeCall("multiply", {net, MakeCall("add", {Number(1), Amount(2)})});
}

ExprPtr Narrowed(const ExprPtr& expr) {
  return NarrowArithmetic(expr, [](ColumnId) { return IntegerBounds{0, kMaxValue}; });
}

BENCHMARK_CAPTURE(Filter, compare, Less(0, 1));
BENCHMARK_CAPTURE(Filter, two_compares, MakeAnd({Less(0, 1), Less(1, 2)}));
BENCHMARK_CAPTURE(Filter, short_list, MakeIn(Amount(0), {Number(1), Number(5), Number(9)}));
BENCHMARK_CAPTURE(Filter, like_prefix, MakeCall("like", {Note(), Text("refund%")}));
BENCHMARK_CAPTURE(Filter, like_parts, MakeCall("like", {Note(), Text("%no refund%please%")}));
BENCHMARK_CAPTURE(Filter, like_coded, MakeCall("like", {CodedNote(), Text("%late%")}));
BENCHMARK_CAPTURE(Project, product, Product());
BENCHMARK_CAPTURE(Project, narrowed_product, Narrowed(Product()));
BENCHMARK_CAPTURE(Project, quotient, MakeCall("divide", {Amount(0), Amount(1)}));
BENCHMARK_CAPTURE(Project, choice, MakeCase({Less(0, 1), Amount(2), Number(0)}));
BENCHMARK_CAPTURE(Project, to_double, MakeCast(Amount(0), DataType::Double()));
BENCHMARK_CAPTURE(Project, year, MakeCall("year", {MakeColumn(0, DataType::Date())}));
BENCHMARK_CAPTURE(Project, substring, MakeCall("substring", {Note(), Number(1), Number(2)}));
BENCHMARK_CAPTURE(Aggregate, sum, "sum")->Arg(4)->Arg(8)->Arg(100)->Arg(10'000);
BENCHMARK_CAPTURE(Aggregate, count, "count")->Arg(4)->Arg(10'000);
BENCHMARK_CAPTURE(Aggregate, min, "min")->Arg(4)->Arg(10'000);

}  // namespace
}  // namespace stele
