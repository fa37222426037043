#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <random>
#include <span>
#include <thread>
#include <utility>

#include "libstore/catalog/partition_key.h"
#include "libstore/column/calendar.h"
#include "libstore/table/table_partitions.h"
#include "tests/store/test_store.h"

namespace stele {
namespace {

using Kind = Partitioning::Kind;
using Names = std::vector<std::string>;
using Replace = WriteOptions::Replace;

constexpr size_t kId = 0;
constexpr size_t kTag = 1;

std::string IdKey(int64_t id) { return MakePartitionKey(std::vector{Value::Integer(id)}); }

std::vector<Value> KeyValues(const Row& row) {
  return {row.id ? Value::Integer(*row.id) : Value(), row.tag ? Value::Text(*row.tag) : Value()};
}

TableSchema Partitioned(KeyModel model, Partitioning partitioning, bool has_sequence = false) {
  TableSchema schema = RowSchema(model, 3, has_sequence);
  schema.partitioning = std::move(partitioning);
  return schema;
}

void Create(Store& store, const TableSchema& schema, std::vector<PartitionDefinition> partitions) {
  Change(store, [&](Transaction& transaction) {
    transaction.CreateTable(kTable, schema);
    AddPartitions(transaction, kTable, std::move(partitions));
  });
}

std::vector<PartitionDefinition> TwoRanges() {
  return {{"low", {"", IdKey(10)}}, {"high", {IdKey(10), IdKey(20)}}};
}

Names PartitionNames(Store& store) {
  Names names;
  for (const PartitionRecord& partition : PartitionsOf(*store.Read()->GetTable(kTable))) {
    names.push_back(partition.name);
  }
  return names;
}

std::unique_ptr<Transaction> BeginOverwrite(Store& store, const Rows& rows, Replace replace) {
  std::unique_ptr<Transaction> transaction = store.Begin();
  transaction->Write(kTable, {.replace = replace}).Append(0, ToBatch(rows));
  return transaction;
}

Rows Joined(Rows a, const Rows& b) {
  a.insert(a.end(), b.begin(), b.end());
  std::ranges::sort(a);
  return a;
}

// Tables of ids from -40 to 39 and a few tags, with holes between their partitions.
class RandomTable {
 public:
  explicit RandomTable(uint32_t seed) : random_(seed), shape_(seed % 3) {
    if (shape_ == 0) {
      DrawRanges();
    } else {
      DrawLists();
    }
  }

  int64_t Draw(int64_t count) { return static_cast<int64_t>(random_() % count); }
  int64_t DrawId() { return Draw(80) - 40; }

  Row DrawRow() {
    Row row{DrawId(), kTags[Draw(std::ssize(kTags))], {}, std::to_string(random_())};
    if (Draw(20) == 0) row.id.reset();
    return row;
  }

  ScanSpec DrawSpec() {
    ScanSpec spec;
    const auto bound = [&] { return Draw(4) == 0 ? Value() : Value::Integer(DrawId()); };
    if (Draw(2) == 0) spec.ranges.push_back({kId, bound(), bound(), Draw(2) == 0, Draw(2) == 0});
    if (Draw(3) == 0) {
      InFilter& list = spec.in_lists.emplace_back(InFilter{kId, {}, Draw(3) == 0});
      for (int64_t n = Draw(6); n > 0; --n) list.values.push_back(Value::Integer(DrawId()));
    }
    if (Draw(3) == 0) spec.ranges.push_back({kTag, Value::Text("a"), {}, Draw(2) == 0});
    return spec;
  }

  Partitioning partitioning() const {
    return {shape_ == 0 ? Kind::kRange : Kind::kList,
            shape_ == 2 ? std::vector{kId, kTag} : std::vector{kId}};
  }

  // Every key that a row can have, with its partition's name.
  std::map<std::pair<std::optional<int64_t>, std::optional<std::string>>, std::string> homes;
  std::vector<PartitionDefinition> partitions;

 private:
  inline static const std::optional<std::string> kTags[] = {
      std::nullopt, "", "a", std::string("a\0", 2), "a longer tag than most"};

  void Settle(std::optional<int64_t> id, const std::string& partition) {
    for (const auto& tag : kTags) homes[{id, tag}] = partition;
  }

  PartitionDefinition& AddPartition() {
    partitions.push_back({.name = fmt::format("p{}", partitions.size()),
                          .buckets = static_cast<uint32_t>(Draw(4) + 1)});
    return partitions.back();
  }

  void DrawRanges() {
    for (int64_t lower = -40, upper = 0; lower < 40; lower = upper) {
      upper = std::min<int64_t>(40, lower + 1 + Draw(12));
      if (Draw(5) == 0) continue;
      PartitionDefinition& partition = AddPartition();
      partition.bounds = {lower == -40 ? "" : IdKey(lower), IdKey(upper)};
      if (lower == -40) Settle(std::nullopt, partition.name);
      for (int64_t id = lower; id < upper; ++id) Settle(id, partition.name);
    }
    std::ranges::shuffle(partitions, random_);
  }

  void DrawLists() {
    for (int i = 0; i < 12; ++i) AddPartition();
    for (int64_t number = -41; number < 40; ++number) {
      const auto id = number == -41 ? std::nullopt : std::optional(number);
      for (const auto& tag : std::span(kTags).first(shape_ == 2 ? std::size(kTags) : 1)) {
        if (Draw(5) == 0) continue;
        PartitionDefinition& partition = partitions[Draw(std::ssize(partitions))];
        const std::vector<Value> key = KeyValues({id, tag, {}, ""});
        partition.bounds.values.push_back(MakePartitionKey(std::span(key).first(shape_)));
        homes[{id, tag}] = partition.name;
        if (shape_ == 1) Settle(id, partition.name);
      }
    }
    std::erase_if(partitions,
                  [](const auto& partition) { return partition.bounds.values.empty(); });
  }

  std::mt19937 random_;
  const size_t shape_;  // Ranges, or lists of this many columns.
};

bool Passes(const Row& row, const ScanSpec& spec) {
  const std::vector<Value> values = KeyValues(row);
  const auto in_range = [&](const RangeFilter& range) {
    const Value& value = values[range.column];
    return !value.is_null() && (range.low < value || (range.low_inclusive && range.low == value)) &&
           (range.high.is_null() || value < range.high ||
            (range.high_inclusive && range.high == value));
  };
  const auto in_list = [&](const InFilter& list) {
    const Value& value = values[list.column];
    return value.is_null() ? list.or_null : std::ranges::count(list.values, value) != 0;
  };
  return std::ranges::all_of(spec.ranges, in_range) && std::ranges::all_of(spec.in_lists, in_list);
}

TEST_CASE("rows reach the partitions of a model, and scans skip exactly the others") {
  for (uint32_t seed = 0; seed < 9; ++seed) {
    CAPTURE(seed);
    RandomTable shape(seed);
    const TempDirectory folder;
    const auto store = Store::Open(folder.path());
    Create(*store, Partitioned(KeyModel::kUnique, shape.partitioning()), shape.partitions);

    std::map<decltype(shape.homes)::key_type, Row> model;
    for (int write = 0; write < 2; ++write) {
      Rows rows;
      Rows strays;
      for (int i = 0; i < 300; ++i) {
        const Row row = shape.DrawRow();
        (shape.homes.contains({row.id, row.tag}) ? rows : strays).push_back(row);
      }
      if (!strays.empty()) {
        CHECK(ErrorOf([&] { Upsert(*store, Joined(rows, {strays[0]})); }).code() ==
              ErrorCode::kBadInput);
      }
      Upsert(*store, rows);
      for (const Row& row : rows) model[{row.id, row.tag}] = row;
    }
    const auto table = store->Read()->GetTable(kTable);
    CHECK(table->live_rows() == model.size());

    for (const PartitionDefinition& partition : shape.partitions) {
      Rows expected;
      for (const auto& [key, row] : model) {
        if (shape.homes.at(key) == partition.name) expected.push_back(row);
      }
      const auto selected = SelectPartitions(table, {partition.name});
      CHECK(ScanRows(selected) == expected);
      CHECK(selected->live_rows() == expected.size());
    }

    Rows keys;
    Rows found;
    for (int i = 0; i < 100; ++i) {
      const Row& key = keys.emplace_back(shape.DrawRow());
      if (model.contains({key.id, key.tag})) found.push_back(model.at({key.id, key.tag}));
    }
    Batch lookups = ToBatch(keys);
    lookups.columns.resize(2);
    CHECK(FromBatch(table->Get(lookups)) == found);

    for (int scan = 0; scan < 40; ++scan) {
      const ScanSpec spec = shape.DrawSpec();
      Rows expected;
      for (const auto& [key, row] : model) {
        if (Passes(row, spec)) expected.push_back(row);
      }
      std::set<std::string> needed;
      for (const auto& [key, name] : shape.homes) {
        if (Passes({key.first, key.second, {}, ""}, spec)) needed.insert(name);
      }
      CHECK(ScanRows(table, spec) == expected);
      CHECK(ScanRows(PrunePartitions(table, spec), spec) == expected);
      CHECK(TableScan(table, spec).partitions_scanned() == needed.size());
    }
  }
}

TEST_CASE("writers that add the same partitions at once all succeed") {
  const TempDirectory folder;
  const auto store = Store::Open(folder.path());
  Create(*store, Partitioned(KeyModel::kUnique, {Kind::kList, {kId}, true}, true), {});
  constexpr int kWriters = 4;
  std::vector<std::unique_ptr<Transaction>> writes;
  Rows winners;
  for (int writer = 0; writer < kWriters; ++writer) {
    Rows rows = NumberedRows(writer, 6, "writer " + std::to_string(writer));
    for (Row& row : rows) row.sequence = writer;
    std::erase_if(winners, [&](const Row& row) { return *row.id >= writer; });
    winners = Joined(winners, rows);
    writes.push_back(BeginWrite(*Store::Open(folder.path()), rows));
  }
  BeginWrite(*store, NumberedRows(100, 2, "abandoned")).reset();
  std::atomic<int> failures = 0;
  {
    std::vector<std::jthread> threads;
    for (const auto& write : writes) {
      threads.emplace_back([&] {
        if (!Mentions(ErrorOf([&] { write->Commit(); }), "no error")) ++failures;
      });
    }
  }
  writes.clear();
  CHECK(failures == 0);
  CHECK(ScanRows(*store) == winners);
  CHECK(PartitionNames(*store) == Names{"p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8"});
  CHECK(store->Read()->GetTable(kTable)->live_rows() == winners.size());
  store->Collect();
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE("an overwrite and a load take effect in the order of their commits") {
  for (const KeyModel model : {KeyModel::kDuplicate, KeyModel::kUnique}) {
    const TempDirectory folder;
    const auto store = Store::Open(folder.path());
    Create(*store, Partitioned(model, {Kind::kRange, {kId}}), TwoRanges());
    Upsert(*store, NumberedRows(0, 10, "old"));

    auto overwrite = BeginOverwrite(*store, NumberedRows(0, 2, "a"), Replace::kWrittenPartitions);
    Upsert(*store, NumberedRows(8, 4, "load"));
    overwrite->Commit();
    CHECK(ScanRows(*store) == Joined(NumberedRows(0, 2, "a"), NumberedRows(10, 2, "load")));

    auto load = BeginWrite(*store, NumberedRows(1, 10, "late"));
    BeginOverwrite(*store, NumberedRows(15, 3, "b"), Replace::kAll)->Commit();
    load->Commit();
    CHECK(ScanRows(*store) == Joined(NumberedRows(1, 10, "late"), NumberedRows(15, 3, "b")));
    CHECK(store->Read()->GetTable(kTable)->live_rows() == 13);
  }
}

TEST_CASE("a load conflicts with the loss of what it relied on") {
  const TempDirectory folder;
  const auto store = Store::Open(folder.path());
  Create(*store, Partitioned(KeyModel::kUnique, {Kind::kRange, {kId}}, true), TwoRanges());
  Upsert(*store, {{1, "", 9, "high sequence"}});

  auto load = BeginWrite(*store, {{1, "", 5, "loses to a row that then goes"}, {2, "", 5, "b"}});
  BeginOverwrite(*store, {}, Replace::kAll)->Commit();
  CHECK(ErrorOf([&] { load->Commit(); }).code() == ErrorCode::kConflict);

  load = BeginWrite(*store, NumberedRows(9, 2, "c"));
  Change(*store, [](Transaction& transaction) { DropPartition(transaction, kTable, "high"); });
  CHECK(Mentions(ErrorOf([&] { load->Commit(); }), "partition 'high'"));
  CHECK(ScanRows(*store).empty());
}

TEST_CASE("a transaction changes rows of a partition that it added, after another added it too") {
  const TempDirectory folder;
  const auto store = Store::Open(folder.path());
  Create(*store, Partitioned(KeyModel::kUnique, {Kind::kList, {kId}, true}), {});
  const auto transaction = BeginWrite(*store, NumberedRows(0, 3, "first"));
  transaction->ReadOwnWrites();
  transaction->Write(kTable).Append(0, ToBatch(NumberedRows(1, 3, "second")));
  Upsert(*store, NumberedRows(2, 3, "other"));
  transaction->Commit();
  CHECK(ScanRows(*store) ==
        Joined(Joined(NumberedRows(0, 1, "first"), NumberedRows(1, 3, "second")),
               NumberedRows(4, 1, "other")));
}

TEST_CASE("retention follows the clock") {
  const TempDirectory folder;
  int64_t today = DaysFromCivil({2024, 2, 28});
  StoreOptions options;
  options.clock = [&] { return std::chrono::sys_days(std::chrono::days(today)); };
  const auto store = Store::Open(folder.path(), options);
  TableSchema schema = Partitioned(KeyModel::kDuplicate, {Kind::kRange, {kId}});
  schema.columns[kId].type = DataType::Date();

  SUBCASE("dynamic partitions") {
    schema.properties = {{"dynamic_partition.time_unit", "day"},
                         {"dynamic_partition.start", "-1"},
                         {"dynamic_partition.end", "1"},
                         {"dynamic_partition.prefix", "d"}};
    Create(*store, schema, {});
    CHECK(PartitionNames(*store) == Names{"d20240228", "d20240229"});
    Upsert(*store, NumberedRows(today, 2, "a"));
    CHECK(!ApplyRetention(*store, kTable));
    today += 2;
    Upsert(*store, NumberedRows(today + 1, 1, "b"));
    CHECK(PartitionNames(*store) == Names{"d20240229", "d20240301", "d20240302"});
    ++today;
    CHECK(ApplyRetention(*store, kTable));
    CHECK(ScanRows(*store) == NumberedRows(today, 1, "b"));
  }
  SUBCASE("a number of partitions") {
    schema.partitioning.automatic = true;
    schema.partitioning.unit = Partitioning::Unit::kDay;
    schema.properties = {{"partition_live_number", "2"}};
    Create(*store, schema, {});
    Upsert(*store, NumberedRows(today - 3, 5, "a"));
    CHECK(PartitionNames(*store) == Names{"p20240227", "p20240228", "p20240229"});
    today += 100;
    CHECK(ApplyRetention(*store, kTable));
    CHECK(PartitionNames(*store) == Names{"p20240228", "p20240229"});
  }
}

}  // namespace
}  // namespace stele
