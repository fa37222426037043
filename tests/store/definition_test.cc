#include <doctest/doctest.h>

#include <thread>

#include "libstore/catalog/definitions.h"
#include "libstore/column/calendar.h"
#include "tests/store/test_store.h"
#include "tests/support/process.h"

namespace stele {
namespace {

const TableSchema kSchema = RowSchema(KeyModel::kUnique, 2, false);

TEST_CASE("the first commit creates the database, and nothing before it does") {
  const TempDirectory parent;
  const auto store = Store::Open(parent / "a/b");
  CHECK(ErrorOf([&] { store->Read(); }).code() == ErrorCode::kNotFound);
  store->Begin()->CreateTable(kTable, kSchema);
  CHECK(store->Begin()->Commit().version == 0);
  CHECK(FilesIn(parent.path()).empty());
  CreateTable(*store, kSchema);
  CHECK(store->Exists());
  CHECK(store->Read()->version() == 1);
}

TEST_CASE("a directory that holds something else is left alone") {
  const TempDirectory directory;
  WriteFile(directory / "notes.txt", "mine");
  const Error error = ErrorOf([&] { CreateTable(*Store::Open(directory.path()), kSchema); });
  CHECK(error.code() == ErrorCode::kInvalid);
  CHECK(Mentions(error, "notes.txt"));
  CHECK(FilesIn(directory.path()).size() == 1);
  CHECK(ErrorOf([&] { CreateTable(*Store::Open(directory / "notes.txt"), kSchema); }).code() ==
        ErrorCode::kIo);
}

TEST_CASE("several writers may be the first at once") {
  const TempDirectory parent;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 6; ++i) {
      threads.emplace_back([&, i] {
        Change(*Store::Open(parent / "db"), [&](Transaction& transaction) {
          const TableName name{"main", std::to_string(i)};
          transaction.CreateTable(name, kSchema);
          transaction.Write(name).Append(0, ToBatch(NumberedRows(i, 3, "x")));
          transaction.SetLabel(name, "first", name.table);
        });
      });
    }
  }
  const auto store = Store::Open(parent / "db");
  for (int i = 0; i < 6; ++i) {
    const TableName name{"main", std::to_string(i)};
    CHECK(ScanRows(*store, name) == NumberedRows(i, 3, "x"));
    CHECK(store->Begin()->FindLabel(name, "first").value().fingerprint == name.table);
  }
}

TEST_CASE("definitions come back as they were stored") {
  const TempDirectory directory;
  TableSchema schema = RowSchema(KeyModel::kUnique, 5, true);
  schema.comment = "not UTF-8: \xFF";
  schema.properties = {{"b", "1"}, {"a", "2"}};
  const std::vector<std::pair<DataType, Value>> defaults{
      {DataType::LargeInt(), Value::Integer(kInt128Min)},
      {DataType::Decimal(38, 4), Value::Integer(-1)},
      {DataType::Double(), Value::Real(0.1)},
      {DataType::Char(3), Value::Text("")},
      {DataType::DateTime(3), Value()}};
  for (const auto& [type, value] : defaults) {
    schema.columns.push_back({0, ToString(type), type, true, DefaultKind::kValue, value, "why"});
  }
  Change(*Store::Open(directory.path()), [&](Transaction& transaction) {
    transaction.CreateDatabase("shop");
    transaction.CreateTable({"shop", "t"}, schema);
    transaction.CreateView({"shop", "a"}, {"SELECT 1", "main", {"one"}, ""}, false);
  });

  const auto snapshot = Store::Open(directory.path())->Read();
  CHECK(snapshot->ListDatabases() == std::vector<std::string>{"main", "shop"});
  CHECK(snapshot->ListTables("shop").at(0).is_view);
  CHECK(snapshot->ListTables("shop").at(1).name == "t");
  CHECK(snapshot->FindView({"shop", "a"}).value().column_names.at(0) == "one");
  CHECK(snapshot->FindTable({"shop", "a"}) == nullptr);
  CHECK(Mentions(ErrorOf([&] { snapshot->GetTable({"shpo", "t"}); }), "did you mean 'shop'"));
  const TableSchema& stored = snapshot->GetTable({"shop", "t"})->schema();
  CHECK(stored.comment == schema.comment);
  CHECK(stored.properties == schema.properties);
  CHECK(stored.sequence_column == schema.sequence_column);
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    CHECK(stored.columns.at(c).id == c);
    CHECK(stored.columns[c].type == schema.columns[c].type);
    CHECK(stored.columns[c].nullable == schema.columns[c].nullable);
    CHECK(stored.columns[c].default_value == schema.columns[c].default_value);
  }
}

TEST_CASE("a schema that breaks a rule is refused by that rule") {
  const auto refusal = [](const std::function<void(TableSchema&)>& spoil) {
    TableSchema schema = kSchema;
    spoil(schema);
    return ErrorOf([&] { schema.Validate(); });
  };
  CHECK(Mentions(refusal([](TableSchema&) {}), "no error"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.columns[3].name = "ID"; }), "twice"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.columns[3].name = "__DORIS_X"; }), "reserved"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.model = KeyModel::kPrimary; }), "NOT NULL"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.columns[1].type = DataType::Float(); }), "FLOAT"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.bucket_columns = {2}; }), "must be a key column"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.bucket_columns = {}; }), "RANDOM"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.buckets = 0; }), "buckets"));
  CHECK(Mentions(refusal([](TableSchema& s) { s.sequence_column = 3; }), "must be an integer"));
}

TEST_CASE("a default of the current time is cut to its column's precision") {
  ColumnSchema column;
  column.type = DataType::DateTime(3);
  column.default_kind = DefaultKind::kCurrentTimestamp;
  CHECK(column.DefaultAt(kMicrosPerDay + 1'234'567) == Value::Integer(kMicrosPerDay + 1'234'000));
  column.type = DataType::Date();
  CHECK(column.DefaultAt(kMicrosPerDay + 1'234'567) == Value::Integer(1));
}

TEST_CASE("a commit fails if another writer changed what it assumed") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  CreateTable(*store, kSchema);
  Change(*store, [](Transaction& transaction) { transaction.CreateDatabase("shop"); });
  std::vector<std::unique_ptr<Transaction>> losers;
  losers.push_back(BeginWrite(*store, NumberedRows(0, 10, "lost")));
  losers.emplace_back(store->Begin())->DropTable(kTable);
  losers.emplace_back(store->Begin())->SetLabel(kTable, "late", "");
  losers.emplace_back(store->Begin())->CreateTable({"main", "v"}, kSchema);
  losers.emplace_back(store->Begin())->CreateTable({"shop", "t"}, kSchema);
  Change(*store, [](Transaction& transaction) {
    transaction.DropTable(kTable);
    transaction.CreateTable(kTable, kSchema);
    transaction.CreateView({"main", "v"}, {}, false);
    transaction.DropDatabase("shop");
  });
  const uint64_t version = store->Read()->version();
  for (const auto& loser : losers) {
    CHECK(ErrorOf([&] { loser->Commit(); }).code() == ErrorCode::kConflict);
  }
  CHECK(store->Read()->version() == version);
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE("a transaction sees its own definitions") {
  const TempDirectory directory;
  StoreOptions options;
  options.write_buffer_bytes = 1;
  const auto store = Store::Open(directory.path(), options);
  CreateTable(*store, kSchema);
  const auto transaction = BeginWrite(*store, NumberedRows(0, 10, "dropped"));
  CHECK(ErrorOf([&] { transaction->CreateTable(kTable, kSchema); }).code() ==
        ErrorCode::kAlreadyExists);
  CHECK(ErrorOf([&] { transaction->DropView(kTable); }).code() == ErrorCode::kNotFound);
  transaction->DropTable(kTable);
  CHECK(ErrorOf([&] { transaction->Write(kTable); }).code() == ErrorCode::kNotFound);
  transaction->CreateTable(kTable, kSchema);
  transaction->Write(kTable).Append(0, ToBatch(NumberedRows(5, 2, "kept")));
  transaction->Commit();
  CHECK(ScanRows(*store) == NumberedRows(5, 2, "kept"));
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE("a label is taken once, and is free again after 400 days") {
  const TempDirectory directory;
  auto now = std::chrono::system_clock::now();
  StoreOptions options;
  options.clock = [&] { return now; };
  const auto store = Store::Open(directory.path(), options);
  CreateTable(*store, kSchema);
  const auto labelled = [&](const std::string& label, const std::string& text) {
    auto transaction = BeginWrite(*store, NumberedRows(0, 4, text));
    transaction->SetLabel(kTable, label, text);
    return transaction;
  };
  const auto second = labelled("monday", "second");
  const uint64_t version = labelled("monday", "first")->Commit().version;
  const CommitResult refused = second->Commit();
  CHECK(refused.label_taken.value().fingerprint == "first");
  CHECK(refused.label_taken->version == version);
  CHECK(ScanRows(*store) == NumberedRows(0, 4, "first"));
  CHECK(HasNoLeftovers(*store));
  labelled("tuesday", "other")->Commit();

  now += std::chrono::days(399);
  CHECK(store->Begin()->FindLabel(kTable, "monday"));
  now += std::chrono::days(1);
  CHECK_FALSE(store->Begin()->FindLabel(kTable, "monday"));
  CHECK_FALSE(labelled("monday", "again")->Commit().label_taken);
  CHECK(store->Begin()->FindLabel(kTable, "monday").value().fingerprint == "again");
  const PinnedState catalog = OpenLocalCatalog(DatabaseDirectory(directory.path()), {})->Read();
  CHECK_FALSE(
      catalog.state->Get(StoredLabelRecord::Key(GetTableId(*catalog.state, kTable), "tuesday")));
}

}  // namespace
}  // namespace stele
