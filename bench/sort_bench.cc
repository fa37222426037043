#include <benchmark/benchmark.h>

#include <random>

#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/sort_rows.h"

namespace stele {
namespace {

constexpr int64_t kRows = 1 << 20;

void SortBy(benchmark::State& state, Value (*make)(int64_t row, uint64_t random)) {
  SetThreadCount(1);
  std::mt19937_64 random(1);
  ColumnBuilder builder(make(0, 0).is_text() ? Physical::kString : Physical::kInt64);
  for (int64_t row = 0; row < kRows; ++row) builder.Append(make(row, random()));
  const SortColumn key{builder.Finish(), {}};
  for (auto _ : state) benchmark::DoNotOptimize(SortRows({&key, 1}));
  state.SetItemsProcessed(state.iterations() * kRows);
}

Value Ascending(int64_t row, uint64_t) { return Value::Integer(row); }
Value Narrow(int64_t, uint64_t random) { return Value::Integer(random % 10'000'000); }
Value Wide(int64_t, uint64_t random) { return Value::Integer(static_cast<int64_t>(random)); }
Value Url(int64_t, uint64_t random) {
  return Value::Text("https://example.com/products/" + std::to_string(random % 10'000'000));
}

BENCHMARK_CAPTURE(SortBy, ascending, Ascending)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(SortBy, narrow, Narrow)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(SortBy, wide, Wide)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(SortBy, url, Url)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace stele
