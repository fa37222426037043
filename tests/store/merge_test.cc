#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <thread>
#include <tuple>

#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/value_text.h"
#include "libstore/compaction/compactor.h"
#include "tests/store/test_store.h"

namespace stele {
namespace {

using Cells = std::vector<Value>;

// The key is (kId, kTag), which does not come first. With more than 63 columns, change marks take
// a second word.
enum : uint8_t { kText, kId, kSequence, kTag, kCount, kLevel, kStamp, kNamedColumns };
constexpr size_t kWideColumns = 66;
constexpr int64_t kNowMicros = 1'700'000'000'000'000;

struct Shape {
  bool has_sequence = false;
  bool has_condition = false;
  bool has_order = false;
  bool aggregates = false;
  bool is_wide = false;
};

TableSchema SchemaOf(Shape shape) {
  TableSchema schema;
  schema.properties = {{"history.ttl_seconds", "0"}};
  const auto add = [&](std::string name, DataType type, Aggregation aggregation) -> ColumnSchema& {
    ColumnSchema& column = schema.columns.emplace_back();
    column.name = std::move(name);
    column.type = type;
    if (shape.aggregates) column.aggregation = aggregation;
    return column;
  };
  add("text", DataType::String(), Aggregation::kReplaceIfNotNull);
  add("id", DataType::Int(), Aggregation::kNone);
  add("sequence", DataType::LargeInt(), Aggregation::kMax);
  add("tag", DataType::String(), Aggregation::kNone);
  ColumnSchema& count = add("count", DataType::BigInt(), Aggregation::kSum);
  count.nullable = false;
  count.default_kind = DefaultKind::kValue;
  count.default_value = Value::Integer(2);
  add("level", DataType::Int(), Aggregation::kMin);
  add("stamp", DataType::DateTime(), Aggregation::kReplace).on_update_current_timestamp =
      !shape.aggregates;
  while (shape.is_wide && schema.columns.size() < kWideColumns) {
    add("c" + std::to_string(schema.columns.size()), DataType::Int(), Aggregation::kSum);
  }
  schema.model = shape.aggregates ? KeyModel::kAggregate : KeyModel::kUnique;
  schema.key = {kId, kTag};
  schema.bucket_columns = {kId};
  schema.buckets = 2;
  if (shape.has_sequence) schema.sequence_column = kSequence;
  if (shape.has_order) schema.order_by = {kLevel, kText};
  return schema;
}

struct RowChange {
  Cells cells;
  bool deletes = false;
  std::vector<bool> omits;
};
using RowChangeList = std::vector<RowChange>;

class Model {
 public:
  explicit Model(TableSchema schema) : schema_(std::move(schema)) {}

  void Apply(const RowChange& change, const WriteOptions& options) {
    auto& [sequence, row] = keys_[{change.cells[kId], change.cells[kTag]}];
    const bool has_sequence = schema_.sequence_column.has_value();
    const bool gives_sequence = has_sequence && !change.omits[kSequence];
    if (gives_sequence && change.cells[kSequence] < sequence) return;
    if (const auto c = options.merge_condition;
        c && row && !change.deletes && !change.omits[*c] && change.cells[*c] < (*row)[*c]) {
      return;
    }
    if (gives_sequence) sequence = change.cells[kSequence];
    if (change.deletes) return row.reset();
    Cells next = change.cells;
    for (size_t c = 0; c < next.size(); ++c) {
      if (!row) {
        if (change.omits[c]) next[c] = schema_.columns[c].default_value;
      } else if (change.omits[c]) {
        next[c] = c == kStamp ? Value::Integer(kNowMicros) : (*row)[c];
      } else {
        next[c] = Fold(schema_.columns[c].aggregation, (*row)[c], next[c]);
      }
    }
    if (has_sequence) next[kSequence] = sequence;
    row = next;
  }

  std::vector<Cells> Rows() const {
    std::vector<Cells> rows;
    for (const auto& [key, state] : keys_) {
      if (state.second) rows.push_back(*state.second);
    }
    return rows;
  }

 private:
  static Value Fold(Aggregation aggregation, const Value& stored, const Value& next) {
    if (aggregation == Aggregation::kNone || aggregation == Aggregation::kReplace) return next;
    if (stored.is_null() || next.is_null()) return next.is_null() ? stored : next;
    if (aggregation == Aggregation::kSum) return Value::Integer(stored.integer() + next.integer());
    if (aggregation == Aggregation::kMin) return std::min(stored, next);
    return aggregation == Aggregation::kMax ? std::max(stored, next) : next;
  }

  TableSchema schema_;
  std::map<std::pair<Value, Value>, std::pair<Value, std::optional<Cells>>> keys_;
};

Batch BatchOf(const TableSchema& schema, std::span<const RowChange> changes) {
  Batch rows{{}, changes.size()};
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    ColumnBuilder column(schema.columns[c].type.physical());
    for (const RowChange& change : changes) column.Append(change.cells[c]);
    rows.columns.push_back(column.Finish());
  }
  return rows;
}

RowChanges MarksOf(const TableSchema& schema, std::span<const RowChange> changes) {
  const auto marks = [&](const auto& is_marked) {
    Column column = Column::Allocate(Physical::kInt64, changes.size());
    std::ranges::transform(changes, column.mutable_values<int64_t>(), is_marked);
    return column;
  };
  RowChanges all{marks([](const RowChange& change) { return change.deletes; }), {}};
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    all.omitted.push_back(marks([c](const RowChange& change) { return change.omits[c]; }));
  }
  return all;
}

void Append(TableWriter& writer, const TableSchema& schema, std::span<const RowChange> changes,
            uint64_t position = 0) {
  writer.Append(position, BatchOf(schema, changes), MarksOf(schema, changes));
}

class ChangeSource {
 public:
  ChangeSource(unsigned seed, TableSchema schema) : random_(seed), schema_(std::move(schema)) {}

  size_t Below(size_t limit) { return random_() % limit; }

  // Whole rows only, mostly, or seldom, so that stretches of each kind meet.
  RowChangeList Next(size_t count) {
    const size_t odds = std::array{size_t{1} << 30, count + 1, size_t{2}}[Below(3)];
    RowChangeList changes(count);
    for (RowChange& change : changes) {
      change.omits.resize(schema_.columns.size());
      for (size_t c = 0; c < schema_.columns.size(); ++c) change.cells.push_back(NextValue(c));
      if (Below(odds) != 0) continue;
      change.deletes = Below(3) == 0;
      if (change.deletes) change.cells[kCount] = Value();
      if (schema_.model == KeyModel::kAggregate) continue;
      for (size_t c = 0; c < change.omits.size(); ++c) {
        change.omits[c] = c != kId && c != kTag && Below(2) == 0;
      }
    }
    ++era_;
    return changes;
  }

  // In batches of any size, from several threads, and now and then far out of order.
  void AppendTo(TableWriter& writer, std::span<const RowChange> changes) {
    std::vector<std::span<const RowChange>> batches;
    for (; !changes.empty(); changes = changes.subspan(batches.back().size())) {
      batches.push_back(changes.first(std::min(Below(Below(6) == 0 ? 600 : 60), changes.size())));
    }
    std::vector<size_t> order(batches.size());
    std::iota(order.begin(), order.end(), 0);
    if (Below(2) == 0) std::shuffle(order.begin(), order.end(), random_);
    ParallelFor(order.size(),
                [&](size_t i) { Append(writer, schema_, batches[order[i]], order[i]); });
  }

 private:
  Value NextValue(size_t c) {
    if (c != kCount && Below(c == kId ? 50 : 5) == 0) return {};
    if (c == kId) return Value::Integer(Below(120));
    if (c == kTag) return Value::Text(Below(2) == 0 ? "" : "a tag too long to inline");
    if (c == kText) return Value::Text(std::string(Below(20), '.') + std::to_string(Below(1000)));
    if (c == kStamp) return Value::Integer(Below(9) * 1'000'000);
    return Value::Integer(Below(6) + (c == kSequence ? era_ : 0));
  }

  std::mt19937 random_;
  TableSchema schema_;
  size_t era_ = 0;
};

void AddRows(const Batch& batch, std::vector<Cells>& rows) {
  for (size_t row = 0; row < batch.rows; ++row) {
    Cells& cells = rows.emplace_back();
    for (const Column& column : batch.columns) cells.push_back(column.ValueAt(row));
  }
}

// In key order.
std::vector<Cells> ScanCells(const std::shared_ptr<const TableSnapshot>& table) {
  ScanSpec spec;
  spec.columns.resize(table->schema().columns.size());
  std::iota(spec.columns.begin(), spec.columns.end(), 0);
  const TableScan scan(table, std::move(spec));
  const std::unique_ptr<ScanCursor> cursor = scan.NewCursor();
  std::vector<Cells> rows;
  for (size_t morsel = 0; morsel < scan.morsel_count(); ++morsel) {
    cursor->Seek(morsel);
    for (Batch batch; cursor->Next(batch);) AddRows(batch, rows);
  }
  std::ranges::sort(rows, {}, [](const Cells& row) { return std::tie(row[kId], row[kTag]); });
  return rows;
}

std::string TextOf(const TableSchema& schema, const Cells& row) {
  std::string text;
  for (size_t c = 0; c < row.size(); ++c) text += ToText(row[c], schema.columns[c].type) + "|";
  return text;
}

void CheckTable(const std::shared_ptr<const TableSnapshot>& table, const Model& model) {
  const std::vector<Cells> expected = model.Rows();
  const std::vector<Cells> found = ScanCells(table);
  for (size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
    if (found[i] == expected[i]) continue;
    REQUIRE(TextOf(table->schema(), found[i]) == TextOf(table->schema(), expected[i]));
  }
  REQUIRE(found.size() == expected.size());
  CHECK(table->live_rows() == expected.size());
  CHECK(table->Layout().rows_live == expected.size());

  Batch keys{{Column::Allocate(Physical::kInt64, 120),
              Column::Repeat(Physical::kString, Value::Text(""), 120)},
             120};
  std::iota(keys.columns[0].mutable_values<int64_t>(),
            keys.columns[0].mutable_values<int64_t>() + keys.rows, 0);
  std::vector<Cells> looked_up;
  AddRows(table->Get(keys), looked_up);
  std::vector<Cells> wanted;
  std::ranges::copy_if(expected, std::back_inserter(wanted), [](const Cells& row) {
    return !row[kId].is_null() && row[kTag] == Value::Text("");
  });
  CHECK((looked_up == wanted));
}

StoreOptions OptionsWith(size_t write_buffer_bytes) {
  StoreOptions options;
  options.write_buffer_bytes = write_buffer_bytes;
  options.clock = [] {
    return std::chrono::system_clock::time_point(std::chrono::microseconds(kNowMicros));
  };
  return options;
}

void RunAgainstModel(unsigned seed, Shape shape) {
  const TableSchema schema = SchemaOf(shape);
  ChangeSource source(seed, schema);
  const TempDirectory directory;
  const std::vector stores{
      Store::Open(directory.path(), OptionsWith(shape.is_wide ? 40'000 : 8'000)),
      Store::Open(directory.path(), OptionsWith(0))};
  CreateTable(*stores[0], schema);

  struct OpenWrite {
    std::unique_ptr<Transaction> transaction;
    std::vector<std::pair<RowChangeList, WriteOptions>> statements;
  };
  Model model(schema);
  std::vector<OpenWrite> open;
  for (int step = 0; step < (shape.is_wide ? 10 : 24); ++step) {
    CAPTURE(step);
    if (source.Below(6) == 0) CompactNow(*stores[1], {.eagerness = Eagerness::kFull});
    if (open.empty() || (open.size() < 4 && source.Below(2) == 0)) {
      OpenWrite& write = open.emplace_back();
      write.transaction = stores[source.Below(2)]->Begin();
      do {
        auto& [changes, options] = write.statements.emplace_back();
        changes = source.Next(source.Below(source.Below(2) == 0 ? 700 : 30));
        if (shape.has_condition && source.Below(4) != 0) {
          options.merge_condition = std::array{kText, kCount, kStamp}[source.Below(3)];
        }
        source.AppendTo(write.transaction->Write(kTable, options), changes);
        write.transaction->EndStatement();
      } while (source.Below(4) == 0);
      continue;
    }
    std::swap(open[source.Below(open.size())], open.back());
    const OpenWrite write = std::move(open.back());
    open.pop_back();
    if (source.Below(8) == 0) continue;
    write.transaction->Commit();
    for (const auto& [changes, options] : write.statements) {
      for (const RowChange& change : changes) model.Apply(change, options);
    }
    CheckTable(stores[source.Below(2)]->Read()->GetTable(kTable), model);
  }
  open.clear();
  stores[0]->Collect();
  CHECK(HasNoLeftovers(*stores[0]));
  CheckTable(Store::Open(directory.path())->Read()->GetTable(kTable), model);
}

TEST_CASE("overlapping deletes and partial updates leave what applying them one by one would") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    RunAgainstModel(seed, {.has_sequence = (seed & 1) != 0,
                           .has_condition = (seed & 2) != 0,
                           .has_order = (seed & 4) != 0,
                           .is_wide = seed == 3});
  }
}

TEST_CASE("overlapping writes to an AGGREGATE table all count") {
  for (unsigned seed = 0; seed < 2; ++seed) {
    CAPTURE(seed);
    RunAgainstModel(seed, {.aggregates = true});
  }
}

// Gives only the key and `column`.
RowChange Setting(int64_t id, size_t column, int64_t value) {
  RowChange change{Cells(kNamedColumns), false, std::vector<bool>(kNamedColumns, true)};
  change.cells[kId] = Value::Integer(id);
  change.cells[column] = Value::Integer(value);
  change.omits[kId] = change.omits[kTag] = change.omits[column] = false;
  return change;
}

TEST_CASE("threads that update different columns of the same keys all survive") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  const TableSchema schema = SchemaOf({});
  CreateTable(*store, schema);
  {
    std::vector<std::jthread> threads;
    for (const size_t column : {kSequence, kCount, kLevel}) {
      threads.emplace_back([&, column] {
        for (int64_t id = 0; id < 8; ++id) {
          Change(*store, [&](Transaction& transaction) {
            Append(transaction.Write(kTable), schema, std::array{Setting(id, column, 100 + id)});
          });
        }
      });
    }
  }
  const std::vector<Cells> rows = ScanCells(store->Read()->GetTable(kTable));
  REQUIRE(rows.size() == 8);
  for (const Cells& row : rows) {
    for (const size_t column : {kSequence, kCount, kLevel}) {
      CHECK(row[column].int64() == 100 + row[kId].int64());
    }
  }
}

TEST_CASE("a commit merges again only the keys that another writer changed") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  TableSchema schema = SchemaOf({});
  schema.buckets = 1;
  CreateTable(*store, schema);
  RowChangeList many;
  for (int64_t id = 0; id < 50; ++id) many.push_back(Setting(id, kLevel, 1));
  const auto slow = store->Begin();
  Append(slow->Write(kTable), schema, many);
  Change(*store, [&](Transaction& fast) {
    Append(fast.Write(kTable), schema, std::array{Setting(7, kCount, 9)});
  });
  CHECK(slow->Commit().rows_superseded == 0);
  const TableLayout layout = store->Read()->GetTable(kTable)->Layout();
  CHECK(layout.rows_live == 50);
  CHECK(layout.rows_deleted == 2);
}

TEST_CASE("a partial update that may not add keys fails if another writer deletes its key first") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  const TableSchema schema = SchemaOf({});
  CreateTable(*store, schema);
  RowChange change = Setting(1, kLevel, 1);
  const auto write = [&](Transaction& transaction) {
    Append(transaction.Write(kTable), schema, std::array{change});
  };
  Change(*store, write);
  auto update = store->Begin();
  Append(update->Write(kTable, {.refuse_new_keys = true}), schema, std::array{change});
  change.deletes = true;
  Change(*store, write);
  const Error error = ErrorOf([&] { update->Commit(); });
  CHECK(error.code() == ErrorCode::kBadInput);
  CHECK(Mentions(error, "key (1, NULL)"));
  update.reset();
  store->Collect();
  CHECK(store->Read()->GetTable(kTable)->live_rows() == 0);
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE("concurrent sums that fit alone but not together fail the later commit") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  TableSchema schema = SchemaOf({.aggregates = true});
  schema.columns[kCount].type = DataType::TinyInt();
  CreateTable(*store, schema);
  const Batch rows = BatchOf(schema, std::array{Setting(1, kCount, 100)});
  const auto later = store->Begin();
  later->Write(kTable).Append(0, rows);
  Change(*store, [&](Transaction& earlier) { earlier.Write(kTable).Append(0, rows); });
  CHECK(ErrorOf([&] { later->Commit(); }).code() == ErrorCode::kOverflow);
  CHECK(ScanCells(store->Read()->GetTable(kTable))[0][kCount].int64() == 100);
}

}  // namespace
}  // namespace stele
