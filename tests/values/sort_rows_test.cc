#include "libstore/column/sort_rows.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <random>
#include <vector>

#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"

namespace stele {
namespace {

Value RandomValue(Physical physical, int bits, const std::string& prefix, std::mt19937_64& random) {
  const int64_t number = static_cast<int64_t>(random()) >> (64 - bits);
  if (physical == Physical::kInt64) return Value::Integer(number);
  if (physical == Physical::kInt128) return Value::Integer(Int128{number} << random() % 2 * 63);
  if (physical == Physical::kDouble) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double special[] = {0.0, -0.0, kInfinity, -kInfinity, std::bit_cast<double>(-1L)};
    return Value::Real(random() % 4 == 0 ? special[random() % 5] : static_cast<double>(number) / 3);
  }
  std::string text = prefix.substr(0, random() % 8 == 0 ? random() % 80 : prefix.size());
  for (size_t i = random() % bits; i > 0; --i) text += "\0a\xFF"[random() % 3];
  return Value::Text(text);
}

SortColumn RandomKey(size_t rows, std::mt19937_64& random) {
  const auto physical = static_cast<Physical>(random() % 4);
  const int bits = std::array{1, 2, 5, 20, 64}[random() % 5];
  const std::string prefix(random() % 2 * (random() % 80), 'p');
  const bool coded = physical == Physical::kString && random() % 3 == 0;
  const size_t entries = coded ? 1 + random() % 50 : rows;
  ColumnBuilder builder(physical);
  for (size_t i = 0; i < entries; ++i) builder.Append(RandomValue(physical, bits, prefix, random));
  Column column = builder.Finish();
  if (coded) {
    column = Column::AllocateCodes(std::make_shared<Column>(column), rows);
    for (size_t i = 0; i < rows; ++i) column.mutable_codes()[i] = random() % entries;
  }
  if (random() % 3 == 0) {
    uint8_t* const nulls = column.AllocateNulls();
    for (size_t i = 0; i < rows; ++i) nulls[i] = random() % 3 == 0;
  }
  return {column, {.descending = random() % 2 == 0, .nulls_first = random() % 2 == 0}};
}

int CompareRows(const std::vector<SortColumn>& keys, uint32_t a, uint32_t b) {
  for (const auto& [column, order] : keys) {
    if (column.IsNull(a) != column.IsNull(b)) return column.IsNull(a) == order.nulls_first ? -1 : 1;
    const int comparison = Compare(column.ValueAt(a), column.ValueAt(b));
    if (comparison != 0) return order.descending ? -comparison : comparison;
  }
  return a < b ? -1 : a > b;
}

// Strictly ascending under the model, which also makes it a permutation.
bool SortsInStableOrder(const std::vector<SortColumn>& keys) {
  const Array<uint32_t> order = SortRows(keys);
  for (size_t i = 1; i < order.size(); ++i) {
    if (CompareRows(keys, order[i - 1], order[i]) >= 0) return false;
  }
  return order.size() == keys.front().column.size();
}

TEST_CASE("rows sort stably by any mix of types, directions and NULL orders") {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const size_t rows = random() % (seed % 10 == 0 ? 2000 : 60);
    std::vector<SortColumn> keys(1 + random() % 4);
    for (SortColumn& key : keys) key = RandomKey(rows, random);
    REQUIRE(SortsInStableOrder(keys));

    // Sorted input, and sorted input with one pair exchanged.
    Array<uint32_t> order = SortRows(keys);
    if (rows > 1 && seed % 2 == 0) std::swap(order[random() % rows], order[rows - 1]);
    for (SortColumn& key : keys) key.column = key.column.Gather({order.data(), rows});
    REQUIRE(SortsInStableOrder(keys));
  }
}

TEST_CASE("large input sorts the same way on several threads") {
  const size_t threads = ThreadCount();
  SetThreadCount(3);
  constexpr size_t kRows = 140'000;
  std::mt19937_64 random(7);
  // The second column is too wide for one round, so two large ties and many small ones remain.
  std::vector<SortColumn> keys(3);
  for (SortColumn& key : keys) key.column = Column::Allocate(Physical::kInt64, kRows);
  for (size_t row = 0; row < kRows; ++row) {
    keys[0].column.mutable_values<int64_t>()[row] = static_cast<int64_t>(random() % 2);
    keys[1].column.mutable_values<int64_t>()[row] =
        row == 0 ? std::numeric_limits<int64_t>::min() : static_cast<int64_t>(random() % 20'000);
    keys[2].column.mutable_values<int64_t>()[row] = static_cast<int64_t>(random()) >> row % 64;
  }
  CHECK(SortsInStableOrder(keys));
  SetThreadCount(threads);
}

TEST_CASE("texts that differ only after a megabyte sort without deep recursion") {
  ColumnBuilder builder(Physical::kString);
  for (const char last : std::string_view("dbeac")) {
    builder.Append(Value::Text(std::string(1 << 20, 'x') + last));
  }
  const SortColumn key{builder.Finish(), {}};
  const Array<uint32_t> order = SortRows({&key, 1});
  CHECK(std::vector(order.begin(), order.end()) == std::vector<uint32_t>{3, 1, 4, 0, 2});
}

}  // namespace
}  // namespace stele
