#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <random>

#include "libexec/formats/csv/reader.h"
#include "libstore/base/threads.h"
#include "tests/csv/read_text.h"

namespace stele {
namespace {

// Orders with numbers, times, a short code and free text, which is in quotes if `quoted`.
std::string MakeOrders(bool quoted) {
  std::mt19937_64 random(1);
  const auto below = [&](uint64_t limit) { return random() % limit; };
  std::string text = "id,customer,total,day,updated_at,status,note\n";
  for (uint64_t id = 0; text.size() < (16 << 20); ++id) {
    const std::string day =
        fmt::format("{}-{:02}-{:02}", 2000 + below(30), 1 + below(12), 1 + below(28));
    const std::string note(below(60), 'n');
    text += fmt::format("{},{},{}.{:02},{},{} {:02}:{:02}:{:02},{},{}\n", id, below(1'000'000),
                        below(20'000), below(100), day, day, below(24), below(60), below(60),
                        std::array{"new", "paid", "shipped", "returned to sender"}[below(4)],
                        quoted ? "\"see, " + note + "\"" : note);
  }
  return text;
}

void ReadOrders(benchmark::State& state) {
  SetThreadCount(1);
  const std::string text = MakeOrders(state.range(0) != 0);
  const InputTarget target{
      .columns = {Nullable("id", DataType::BigInt()), Nullable("customer", DataType::Int()),
                  Nullable("total", DataType::Decimal(15, 2)), Nullable("day", DataType::Date()),
                  Nullable("updated_at", DataType::DateTime()),
                  Nullable("status", DataType::Varchar(20)), Nullable("note", DataType::String())}};
  for (auto _ : state) {
    StringSource source(text);
    InputSummary summary;
    ReadCsv(
        source, target, {}, [](uint64_t, const Batch& rows) { benchmark::DoNotOptimize(&rows); },
        summary);
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}
BENCHMARK(ReadOrders)->ArgName("quoted")->Arg(0)->Arg(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace stele
