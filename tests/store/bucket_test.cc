#include <doctest/doctest.h>
#include <zlib.h>

#include <algorithm>

#include "libstore/column/calendar.h"
#include "libstore/table/bucket_hash.h"
#include "tests/store/test_store.h"

namespace stele {
namespace {

uint32_t HashOf(DataType type, const Value& value, uint32_t hash = 0) {
  ContinueBucketHashes(Column::Repeat(type.physical(), value, 1), type, &hash);
  return hash;
}

uint32_t Zlib(uint32_t crc, const void* bytes, size_t size) {
  return crc32(crc, static_cast<const Bytef*>(bytes), size);
}

TEST_CASE("the bucket hash gives Doris's values") {
  CHECK(HashOf(DataType::Int(), Value::Integer(1)) == 2583214201U);
  CHECK(HashOf(DataType::BigInt(), Value::Integer(1)) == 2844319735U);
  CHECK(HashOf(DataType::String(), Value::Text("abc")) == 891568578U);
  CHECK(HashOf(DataType::Int(), Value::Integer(0)) == 558161692U);
  CHECK(HashOf(DataType::String(), Value()) == 558161692U);
}

TEST_CASE("the bucket hash is zlib's CRC-32 over each type's stored bytes") {
  const std::vector<std::pair<DataType, int>> widths{
      {DataType::Boolean(), 1},      {DataType::TinyInt(), 1},      {DataType::SmallInt(), 2},
      {DataType::Int(), 4},          {DataType::BigInt(), 8},       {DataType::LargeInt(), 16},
      {DataType::Decimal(9, 2), 4},  {DataType::Decimal(10, 2), 8}, {DataType::Decimal(18, 0), 8},
      {DataType::Decimal(19, 0), 16}};
  std::mt19937_64 random(1);
  std::string text;
  for (int round = 0; round < 100; ++round) {
    const auto crc = static_cast<uint32_t>(random());
    const auto bits = static_cast<Int128>(UInt128{random()} << 64 | random());
    for (const auto& [type, bytes] : widths) {
      const Int128 number = bits >> (128 - 8 * bytes);
      CHECK(HashOf(type, Value::Integer(number), crc) == Zlib(crc, &number, bytes));
    }
    CHECK(HashOf(DataType::String(), Value::Text(text), crc) ==
          Zlib(crc, text.data(), text.size()));
    text += static_cast<char>(random());
    const float single = static_cast<float>(round) / 7;
    const double wide = single;
    CHECK(HashOf(DataType::Float(), Value::Real(wide), crc) == Zlib(crc, &single, 4));
    CHECK(HashOf(DataType::Double(), Value::Real(wide), crc) == Zlib(crc, &wide, 8));
  }
  for (const int year : {1969, 2024}) {
    const int64_t days = DaysFromCivil({year, 12, 30});
    const uint32_t date = year * 512 + 12 * 32 + 30;
    CHECK(HashOf(DataType::Date(), Value::Integer(days)) == Zlib(0, &date, 4));
    const int64_t micros = days * kMicrosPerDay + (23 * 3600 + 58 * 60 + 57) * kMicrosPerSecond + 9;
    const uint64_t time = (uint64_t(year) << 46) + (12UL << 42) + (30UL << 37) + (23UL << 32) +
                          (58UL << 26) + (57UL << 20) + 9;
    CHECK(HashOf(DataType::DateTime(6), Value::Integer(micros)) == Zlib(0, &time, 8));
  }
}

TEST_CASE("a row's bucket is its hash modulo the count") {
  const Batch rows = ToBatch(NumberedRows(-100, 200, ""));
  for (const uint32_t buckets : {1U, 2U, 7U, 10U, 4095U, kMaxBuckets}) {
    const Array<uint32_t> assigned = AssignBuckets(RowSchema(KeyModel::kUnique, buckets, false),
                                                   std::span(rows.columns).first(1), buckets);
    for (int64_t id = -100; id < 100; ++id) CHECK(assigned[id + 100] == Zlib(0, &id, 8) % buckets);
  }
}

TEST_CASE("a scan skips buckets when filters pin every bucket column, and loses no row") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  TableSchema schema = RowSchema(KeyModel::kUnique, 16, false);
  schema.bucket_columns = {1, 0};
  CreateTable(*store, schema);
  Rows rows;
  for (const auto& tag : std::vector<std::optional<std::string>>{std::nullopt, "a", "b"}) {
    rows.push_back({std::nullopt, tag, 0, ""});
    for (int64_t id = 0; id < 100; ++id) rows.push_back({id, tag, 0, ""});
  }
  Upsert(*store, rows);
  const auto table = store->Read()->GetTable(kTable);
  const auto tablets = [&](const ScanSpec& spec) {
    return TableScan(table, spec).tablets_scanned();
  };

  ScanSpec spec;
  spec.ranges.push_back({0, Value::Integer(7), Value::Integer(7)});
  CHECK(tablets(spec) == 16);
  CHECK(TableScan(table, spec).tablets_total() == 16);
  spec.in_lists.push_back({1, {Value::Text("a")}});
  CHECK(tablets(spec) == 1);
  CHECK(ScanRows(table, spec) == Rows{{7, "a", 0, ""}});

  spec.ranges[0].high = Value::Integer(8);
  CHECK(tablets(spec) == 16);

  spec.ranges.clear();
  spec.in_lists[0].or_null = true;
  spec.in_lists.push_back({0, {Value::Integer(3), Value::Integer(50)}, true});
  CHECK(tablets(spec) <= 6);
  CHECK(ScanRows(table, spec).size() == 6);

  spec.in_lists.push_back({0, {}});
  CHECK(tablets(spec) == 0);
}

}  // namespace
}  // namespace stele
