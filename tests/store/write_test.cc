#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "libstore/base/memory.h"
#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"
#include "libstore/segment/segment_writer.h"
#include "libstore/table/packed_rows.h"
#include "tests/store/test_store.h"

namespace stele {
namespace {

// What a keyed table should hold after rows are applied one by one.
class Model {
 public:
  explicit Model(bool has_sequence) : has_sequence_(has_sequence) {}

  // Returns how many of the rows the table does not hold afterwards.
  uint64_t Apply(const Rows& rows) {
    std::set<Key> won;
    for (const Row& row : rows) {
      const auto [stored, is_new] = rows_.try_emplace({row.id, row.tag}, row);
      if (!is_new && has_sequence_ && row.sequence < stored->second.sequence) continue;
      stored->second = row;
      won.insert(stored->first);
    }
    return rows.size() - won.size();
  }

  Rows All() const {
    Rows rows;
    for (const auto& [key, row] : rows_) rows.push_back(row);
    return rows;
  }

  Rows Get(const Rows& keys) const {
    Rows rows;
    for (const Row& key : keys) {
      const auto found = rows_.find({key.id, key.tag});
      if (found != rows_.end()) rows.push_back(found->second);
    }
    return rows;
  }

 private:
  using Key = std::pair<std::optional<int64_t>, std::optional<std::string>>;
  bool has_sequence_;
  std::map<Key, Row> rows_;
};

class RowSource {
 public:
  explicit RowSource(unsigned seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  // No two rows have the same text.
  Rows Next(size_t count, size_t ids) {
    const std::vector<std::optional<std::string>> tags{std::nullopt, "",
                                                       "a tag too long to inline"};
    Rows rows(count);
    for (Row& row : rows) {
      if (Below(30) != 0) row.id = static_cast<int64_t>(Below(ids)) - 5;
      row.tag = tags[Below(tags.size())];
      if (Below(5) != 0) row.sequence = static_cast<int64_t>(Below(4)) - 1;
      row.text = std::string(Below(20), '.') + std::to_string(made_++);
    }
    return rows;
  }

  // In batches of any size, from several threads, and now and then far out of order.
  void AppendTo(TableWriter& writer, const Rows& rows) {
    std::vector<Batch> batches;
    for (auto next = rows.begin(); next != rows.end();) {
      const auto count = std::min<ptrdiff_t>(Below(Below(3) == 0 ? 900 : 60), rows.end() - next);
      batches.push_back(ToBatch({next, next + count}));
      next += count;
    }
    std::vector<size_t> order(batches.size());
    std::iota(order.begin(), order.end(), 0);
    if (Below(2) == 0) std::shuffle(order.begin(), order.end(), random_);
    ParallelFor(order.size(), [&](size_t i) { writer.Append(order[i], batches[order[i]]); });
  }

 private:
  std::mt19937 random_;
  size_t made_ = 0;
};

Rows Get(const TableSnapshot& table, const Rows& keys) {
  Batch batch = ToBatch(keys);
  batch.columns.resize(2);
  return FromBatch(table.Get(batch));
}

TEST_CASE("overlapping transactions leave what applying their rows in commit order would") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const bool has_sequence = seed % 2 == 0;
    RowSource source(seed);
    const TempDirectory directory;
    StoreOptions options;
    options.write_buffer_bytes = seed % 4 < 2 ? 12'000 : 0;
    const std::vector stores{Store::Open(directory.path(), options),
                             Store::Open(directory.path(), options)};
    CreateTable(*stores[0], RowSchema(KeyModel::kUnique, seed < 4 ? 1 : 3, has_sequence));

    Model model(has_sequence);
    std::vector<std::pair<std::unique_ptr<Transaction>, Rows>> open;
    std::vector<std::pair<std::shared_ptr<const TableSnapshot>, Rows>> history;
    for (int step = 0; step < 22; ++step) {
      CAPTURE(step);
      if (open.empty() || (open.size() < 4 && source.Below(2) == 0)) {
        const Rows rows = source.Next(source.Below(source.Below(2) == 0 ? 1200 : 30), 400);
        source.AppendTo(
            open.emplace_back(stores[source.Below(2)]->Begin(), rows).first->Write(kTable), rows);
        continue;
      }
      std::swap(open[source.Below(open.size())], open.back());
      const auto [transaction, rows] = std::move(open.back());
      open.pop_back();
      if (source.Below(8) == 0) continue;
      const CommitResult result = transaction->Commit();
      CHECK(result.rows_written == rows.size());
      CHECK(result.rows_superseded == model.Apply(rows));

      const auto table = stores[source.Below(2)]->Read()->GetTable(kTable);
      const Rows expected = model.All();
      REQUIRE(ScanRows(table) == expected);
      CHECK(table->live_rows() == expected.size());
      CHECK(table->Layout().rows_live == expected.size());
      const Rows keys = source.Next(40, 450);
      CHECK(Get(*table, keys) == model.Get(keys));
      if (source.Below(3) == 0) history.emplace_back(table, expected);
    }
    for (const auto& [table, expected] : history) CHECK(ScanRows(table) == expected);
    open.clear();
    history.clear();
    stores[0]->Collect();
    CHECK(HasNoLeftovers(*stores[0]));
    CHECK(ScanRows(*Store::Open(directory.path())) == model.All());
  }
}

TEST_CASE("threads that upsert the same keys at once leave the highest sequences") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  CreateTable(*store, RowSchema(KeyModel::kUnique, 2, true));
  const auto rows_of = [](int write) {
    Rows rows = NumberedRows(write * 7 % 50, 100, std::to_string(write));
    for (Row& row : rows) row.sequence = (write + *row.id) % 24;
    return rows;
  };
  {
    std::vector<std::jthread> threads;
    for (int first = 0; first < 24; first += 6) {
      threads.emplace_back([&, first] {
        for (int write = first; write < first + 6; ++write) Upsert(*store, rows_of(write));
      });
    }
  }
  Model model(true);
  for (int write = 0; write < 24; ++write) model.Apply(rows_of(write));
  CHECK(ScanRows(*store) == model.All());
}

TEST_CASE("a DUPLICATE table keeps every row, however it is bucketed") {
  for (const int shape : {0, 1, 2}) {
    CAPTURE(shape);
    RowSource source(shape);
    const TempDirectory directory;
    StoreOptions options;
    options.write_buffer_bytes = 60'000;
    const auto store = Store::Open(directory.path(), options);
    TableSchema schema = RowSchema(KeyModel::kDuplicate, 4, false);
    if (shape == 1) schema.bucket_columns.clear();
    if (shape == 2) schema.key.clear();
    Rows rows = source.Next(4000, 100);
    Change(*store, [&](Transaction& transaction) {
      transaction.CreateTable(kTable, schema);
      source.AppendTo(transaction.Write(kTable), rows);
    });
    CHECK(Upsert(*store, {rows[0]}).rows_superseded == 0);
    rows.push_back(rows[0]);
    std::sort(rows.begin(), rows.end());
    const auto table = store->Read()->GetTable(kTable);
    CHECK(ScanRows(table) == rows);
    CHECK(table->Statistics(0).rows == rows.size());
    CHECK(table->Statistics(0).max == Value::Integer(*rows.back().id));
    for (const TabletInfo& tablet : table->Layout().tablets) CHECK(tablet.rows_live > 0);
  }
}

TEST_CASE("the compaction score counts a rowset's segments only where they overlap") {
  const TempDirectory directory;
  StoreOptions options;
  options.write_buffer_bytes = 1;
  const auto store = Store::Open(directory.path(), options);
  CreateTable(*store, RowSchema(KeyModel::kUnique, 1, false));
  const auto load = [&](std::vector<int64_t> firsts) {
    Change(*store, [&](Transaction& transaction) {
      for (size_t i = 0; i < firsts.size(); ++i) {
        transaction.Write(kTable).Append(i, ToBatch(NumberedRows(firsts[i], 10, "x")));
      }
    });
    return store->Read()->GetTable(kTable)->Layout().tablets.at(0);
  };
  CHECK(load({0, 10, 20}).compaction_score == 1);
  const TabletInfo tablet = load({0, 9});
  CHECK(tablet.compaction_score == 3);
  CHECK(tablet.segments == 5);
  CHECK(tablet.rows_live == 30);
  CHECK(tablet.rows_deleted == 20);
  CHECK(tablet.rowsets.at(1).first_version == 3);
  CHECK(tablet.rowsets[1].segments[0].rows_deleted == 1);
  CHECK(std::filesystem::file_size(tablet.rowsets[1].segments[0].path) ==
        tablet.rowsets[1].segments[0].bytes);
}

// Of a table whose one column is a BIGINT key.
TableSchema NumberSchema() {
  TableSchema schema = RowSchema(KeyModel::kUnique, 1, false);
  schema.columns.resize(1);
  schema.key = {0};
  return schema;
}

Batch Numbers(int64_t first, size_t count, int64_t step) {
  Batch batch{{Column::Allocate(Physical::kInt64, count)}, count};
  int64_t* const values = batch.columns[0].mutable_values<int64_t>();
  for (size_t i = 0; i < count; ++i) values[i] = first + static_cast<int64_t>(i) * step;
  return batch;
}

uint64_t CountRows(const std::shared_ptr<const TableSnapshot>& table) {
  const TableScan scan(table, {});
  const auto cursor = scan.NewCursor();
  uint64_t rows = 0;
  for (size_t morsel = 0; morsel < scan.morsel_count(); ++morsel) {
    cursor->Seek(morsel);
    for (Batch batch; cursor->Next(batch);) rows += batch.rows;
  }
  return rows;
}

TEST_CASE("upserts into full segments keep few delete layers and write little") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  constexpr size_t kRows = kMaxSegmentRows + 1000;
  Change(*store, [&](Transaction& transaction) {
    transaction.CreateTable(kTable, NumberSchema());
    transaction.Write(kTable).Append(0, Numbers(0, kRows, 1));
  });
  CHECK(store->Read()->GetTable(kTable)->Layout().segments == 2);
  const auto upsert = [&](int64_t first, size_t count) {
    const std::set<std::string> before = FilesIn(directory / "data");
    Change(*store, [&](Transaction& transaction) {
      transaction.Write(kTable).Append(0, Numbers(first, count, 50));
    });
    uint64_t new_bytes = 0;
    for (const std::string& name : FilesIn(directory / "data")) {
      if (!before.contains(name))
        new_bytes += std::filesystem::file_size(directory / "data/" + name);
    }
    return new_bytes;
  };
  for (int round = 0; round < 12; ++round) upsert(round % 9, 20'000);
  CHECK(upsert(0, 3) < 8'000);
  const auto is_layer = [](const std::string& name) { return name.ends_with(".del"); };
  const auto layers = std::ranges::count_if(FilesIn(directory / "data"), is_layer);
  CHECK(layers > 1);
  CHECK(layers <= 5);
  const auto table = Store::Open(directory.path())->Read()->GetTable(kTable);
  CHECK(CountRows(table) == kRows);
  CHECK(table->Layout().rows_deleted == 12 * 20'000 + 3);
}

TEST_CASE("input larger than the memory limit loads") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  TableSchema schema = NumberSchema();
  schema.buckets = 4;
  const size_t limit = MemoryLimit();
  SetMemoryLimit(MemoryInUse() + (size_t{24} << 20));
  constexpr size_t kBatches = 500;
  constexpr size_t kRows = 8192;
  const Error error = ErrorOf([&] {
    Change(*store, [&](Transaction& transaction) {
      transaction.CreateTable(kTable, schema);
      TableWriter& writer = transaction.Write(kTable);
      ParallelFor(kBatches, [&](size_t i) {
        writer.Append(i, Numbers(static_cast<int64_t>(i * kRows), kRows, 1));
      });
    });
  });
  SetMemoryLimit(limit);
  REQUIRE(std::string(error.what()) == "no error");
  CHECK(CountRows(store->Read()->GetTable(kTable)) == kBatches * kRows);
}

TEST_CASE("buffered rows come back as they were, at every width") {
  const auto integers = [](Int128 low, Int128 high) {
    return std::vector{Value::Integer(high), Value::Integer(low), Value::Integer(low + 1)};
  };
  std::vector<std::pair<Physical, std::vector<Value>>> columns{
      {Physical::kInt64, integers(INT64_MIN, INT64_MAX)},
      {Physical::kInt128, integers(kInt128Min, kInt128Max)},
      {Physical::kDouble, {Value::Real(-1.5), Value(), Value::Real(1e300)}},
      {Physical::kString, {Value::Text(""), Value::Text(std::string(70'000, 'x')), Value()}},
      {Physical::kString,
       {Value::Text("twelve bytes"), Value::Text("a"), Value::Text("thirteen bytes")}}};
  for (const int bits : {8, 16, 32}) {
    columns.emplace_back(Physical::kInt64, integers(-1, (Int128{1} << bits) - 2));
    columns.emplace_back(Physical::kInt64, integers(-1, (Int128{1} << bits) - 1));
  }
  Batch batch{{}, 3};
  for (const auto& [physical, values] : columns) {
    ColumnBuilder builder(physical);
    for (const Value& value : values) builder.Append(value);
    batch.columns.push_back(builder.Finish());
  }
  const std::array<uint32_t, 3> order{2, 0, 1};
  const std::vector<RowSpan> selections{RowSpan(order).first(1), RowSpan(order).subspan(1)};
  const auto parts = std::make_shared<std::vector<PackedRows>>(PackedRows::Pack(batch, selections));
  for (size_t c = 0; c < columns.size(); ++c) {
    CAPTURE(c);
    const Column column = PackedRows::Unpack(parts, c);
    for (size_t i = 0; i < order.size(); ++i)
      CHECK(column.ValueAt(i) == columns[c].second[order[i]]);
  }
}

TEST_CASE("a NULL in a NOT NULL column fails the whole write") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  CreateTable(*store, RowSchema(KeyModel::kUnique, 2, false));
  const auto transaction = BeginWrite(*store, NumberedRows(0, 5, "fine"));
  Batch bad = ToBatch(NumberedRows(5, 5, "bad"));
  bad.columns[3].AllocateNulls()[4] = 1;
  const Error error = ErrorOf([&] { transaction->Write(kTable).Append(1, bad); });
  CHECK(error.code() == ErrorCode::kBadInput);
  CHECK(Mentions(error, "'text'"));
  CHECK(ErrorOf([&] { transaction->Commit(); }).code() == ErrorCode::kInvalid);
  CHECK(ScanRows(*store).empty());
  CHECK(HasNoLeftovers(*store));
}

}  // namespace
}  // namespace stele
