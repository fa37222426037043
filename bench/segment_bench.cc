// Encoding, decoding, filtering and key look-up, on one thread and on segments held in memory.
#include <benchmark/benchmark.h>

#include <random>
#include <string>

#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/hashing.h"
#include "libstore/segment/segment_scanner.h"
#include "tests/support/memory_segment.h"

namespace stele {
namespace {

constexpr size_t kRows = 1 << 18;

using Random = std::mt19937_64;
using MakeValue = Value (*)(size_t row, Random& random);

Value Scattered(size_t /*row*/, Random& random) { return Value::Integer(random() % kRows); }
Value Ascending(size_t row, Random& random) { return Value::Integer(4 * row + random() % 4); }
Value Runs(size_t row, Random& /*random*/) { return Value::Integer(row / 4); }
Value Category(size_t /*row*/, Random& random) {
  return Value::Text("category " + std::to_string(random() % 40));
}
Value Prose(size_t /*row*/, Random& random) {
  std::string text;
  for (size_t words = 3 + random() % 8; words != 0; --words) {
    // The word's number seeds its letters.
    std::minstd_rand letters(1 + random() % (1 + random() % 500));
    for (size_t left = 2 + letters() % 8; left != 0; --left) {
      text += static_cast<char>('a' + letters() % 26);
    }
    text += ' ';
  }
  return Value::Text(text);
}

Batch MakeRows(MakeValue make) {
  SetThreadCount(1);
  Random random(1);
  ColumnBuilder builder(make(0, random).is_text() ? Physical::kString : Physical::kInt64);
  for (size_t row = 0; row < kRows; ++row) builder.Append(make(row, random));
  return {{builder.Finish()}, kRows};
}

std::shared_ptr<Array<uint64_t>> RandomBits(size_t bits, int64_t percent_set) {
  Random random(2);
  auto words = std::make_shared<Array<uint64_t>>(WordsFor(bits));
  FillBits(bits, words->data(),
           [&](size_t) { return static_cast<int64_t>(random() % 100) < percent_set; });
  return words;
}

void TimeScan(benchmark::State& state, const Batch& rows, const ScanSpec& spec,
              const std::shared_ptr<const Array<uint64_t>>& deleted = nullptr) {
  const SegmentLayout layout = LayoutOf(rows);
  const auto segment = Segment::Open(WriteToMemory(layout, rows));
  SegmentScanner scanner(layout.columns, spec);
  for (auto _ : state) {
    scanner.Seek(segment, {0, PagesFor(kRows)}, deleted);
    for (Batch batch; scanner.Next(batch);) benchmark::DoNotOptimize(batch.rows);
  }
  state.SetItemsProcessed(state.iterations() * kRows);
}

void Encode(benchmark::State& state, MakeValue make) {
  const Batch rows = MakeRows(make);
  size_t bytes = 0;
  for (auto _ : state) bytes = WriteToMemory(LayoutOf(rows), rows)->bytes().size();
  state.SetItemsProcessed(state.iterations() * kRows);
  state.counters["bits_per_row"] = 8.0 * static_cast<double>(bytes) / kRows;
}

// The argument is the percentage of rows that are decoded.
void Decode(benchmark::State& state, MakeValue make) {
  ScanSpec spec;
  spec.columns = {0};
  TimeScan(state, MakeRows(make), spec, RandomBits(kRows, 100 - state.range(0)));
}

void FilterByEquality(benchmark::State& state, MakeValue make) {
  const Batch rows = MakeRows(make);
  ScanSpec spec;
  spec.ranges = {{0, rows.columns[0].ValueAt(0), rows.columns[0].ValueAt(0)}};
  TimeScan(state, rows, spec);
}

void FilterByBitmap(benchmark::State& state, MakeValue make) {
  ScanSpec spec;
  KeyBitmap keys = {0, 4 * kRows, std::move(*RandomBits(4 * kRows, 5))};
  spec.bitmaps = {{0, std::make_shared<KeyBitmap>(std::move(keys))}};
  TimeScan(state, MakeRows(make), spec);
}

// The arguments are the rows for each key, and whether the keys are present. Every pass opens the
// segment anew, as a new process would.
void FindKeys(benchmark::State& state) {
  const Batch rows = MakeRows([](size_t row, Random& random) {
    return Value::Integer(2 * Ascending(row, random).integer());
  });
  const auto file = WriteToMemory(LayoutOf(rows, {0}, {0}), rows);
  ColumnBuilder wanted(Physical::kInt64);
  for (size_t row = 0; row < kRows; row += state.range(0)) {
    wanted.Append(Value::Integer(rows.columns[0].values<int64_t>()[row] + 1 - state.range(1)));
  }
  const size_t count = wanted.size();
  const Batch keys = {{wanted.Finish()}, count};
  Array<uint64_t> hashes(count);
  HashRows(keys.columns, hashes.data());
  for (auto _ : state) {
    benchmark::DoNotOptimize(Segment::Open(file)->FindKeys(keys, {hashes.data(), count}));
  }
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(count));
}

[[maybe_unused]] const bool kRegistered = [] {
  const std::pair<std::string, MakeValue> kinds[] = {{"scattered", Scattered},
                                                     {"ascending", Ascending},
                                                     {"runs", Runs},
                                                     {"category", Category},
                                                     {"prose", Prose}};
  for (const auto& [kind, make] : kinds) {
    using benchmark::RegisterBenchmark;
    RegisterBenchmark(("Encode/" + kind).c_str(), Encode, make);
    RegisterBenchmark(("Decode/" + kind).c_str(), Decode, make)->Arg(100)->Arg(50)->Arg(1);
    RegisterBenchmark(("FilterByEquality/" + kind).c_str(), FilterByEquality, make);
    if (make == Category || make == Prose) continue;
    RegisterBenchmark(("FilterByBitmap/" + kind).c_str(), FilterByBitmap, make);
  }
  return true;
}();
BENCHMARK(FindKeys)->ArgsProduct({{1, 100, 10000}, {0, 1}});

}  // namespace
}  // namespace stele
