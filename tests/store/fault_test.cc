#include <doctest/doctest.h>
#include <rocksdb/db.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "libstore/table/alter_table.h"
#include "tests/store/faulty_file_system.h"
#include "tests/store/test_store.h"
#include "tests/support/process.h"

namespace stele {
namespace {

const TableSchema kSchema = RowSchema(KeyModel::kUnique, 2, true);
const Rows kOld = NumberedRows(0, 40, "old");
const Rows kNew = NumberedRows(0, 40, "new");

// With delete layers and retired files.
void Fill(const std::string& path) {
  const auto store = Store::Open(path);
  CreateTable(*store, kSchema);
  for (int i = 0; i < 3; ++i) Upsert(*store, kOld);
}

// In two flushes that share keys.
void WriteNewRows(Transaction& transaction) {
  transaction.Write(kTable).Append(0, ToBatch(NumberedRows(0, 30, "passing")));
  transaction.Write(kTable).Append(1, ToBatch(kNew));
}

std::optional<Rows> TableRows(Store& store) {
  if (!store.Exists() || store.Read()->FindTable(kTable) == nullptr) return std::nullopt;
  return ScanRows(store);
}

// Runs `change` on copies of `original`, failing its first I/O call, then its second, and so on.
void CheckAllOrNothing(const TempDirectory& original,
                       const std::function<void(Transaction&)>& change,
                       const std::optional<Rows>& after) {
  const std::optional<Rows> before = TableRows(*Store::Open(original.path()));
  for (const bool power_cut : {false, true}) {
    for (int call = 1;; ++call) {
      CAPTURE(power_cut);
      CAPTURE(call);
      const TempDirectory copy;
      std::filesystem::copy(original.path(), copy.path(), std::filesystem::copy_options::recursive);
      const auto files = std::make_shared<FaultyFileSystem>(call, power_cut);
      StoreOptions options;
      options.files = files;
      options.write_buffer_bytes = 1000;
      const Error error = ErrorOf([&] { Change(*Store::Open(copy.path(), options), change); });
      const bool acknowledged = Mentions(error, "no error");
      CHECK_MESSAGE((acknowledged || Mentions(error, "injected")), std::string(error.what()));
      if (power_cut) files->LosePower(call);

      const auto store = Store::Open(copy.path());
      CHECK(TableRows(*store) == (acknowledged ? after : before));
      if (!store->Exists()) CreateTable(*store, kSchema);
      store->Collect();
      CHECK(HasNoLeftovers(*store));
      if (!files->has_failed()) {
        CHECK(acknowledged);
        break;
      }
    }
  }
}

TEST_CASE("an upsert that meets a fault or loses power at any I/O call is all or nothing") {
  const TempDirectory original;
  Fill(original.path());
  CheckAllOrNothing(original, WriteNewRows, kNew);
}

TEST_CASE("so are deletes, which spill their log and leave tombstones") {
  const TempDirectory original;
  Fill(original.path());
  const auto write_then_delete = [](Transaction& transaction) {
    const Batch gone = ToBatch(NumberedRows(5, 35, "gone"));
    transaction.Write(kTable).Append(0, ToBatch(kNew));
    transaction.Write(kTable).Append(
        1, gone, {.deletes = Column::Repeat(Physical::kInt64, Value::Integer(1), gone.rows)});
  };
  CheckAllOrNothing(original, write_then_delete, NumberedRows(0, 5, "new"));
}

TEST_CASE("so is a drop") {
  const TempDirectory original;
  Fill(original.path());
  CheckAllOrNothing(
      original, [](Transaction& transaction) { transaction.DropTable(kTable); }, std::nullopt);
}

// Gives the table five buckets, and every row the new text.
void RewriteTable(Transaction& transaction) {
  transaction.LockTable(kTable);
  Alteration alteration{transaction.snapshot()->GetTable(kTable)->schema(), true};
  alteration.schema.buckets = 5;
  alteration.make_converter = [] {
    return [](const Batch& batch) {
      Rows rows = FromBatch(batch);
      for (Row& row : rows) row.text = "new";
      return ToBatch(rows);
    };
  };
  AlterTable(transaction, kTable, alteration);
}

TEST_CASE("so is an ALTER that rewrites the table") {
  const TempDirectory original;
  Fill(original.path());
  CheckAllOrNothing(original, RewriteTable, kNew);
}

TEST_CASE("so is the load that creates the database") {
  const auto create = [](Transaction& transaction) {
    transaction.CreateTable(kTable, kSchema);
    transaction.Write(kTable).Append(0, ToBatch(kNew));
  };
  CheckAllOrNothing(TempDirectory(), create, kNew);
}

TEST_CASE("an ALTER commits past other tables' commits, and a write from before it conflicts") {
  const TempDirectory directory;
  Fill(directory.path());
  const auto store = Store::Open(directory.path());
  const auto earlier = BeginWrite(*store, NumberedRows(100, 5, "late"));
  const auto alter = store->Begin();
  RewriteTable(*alter);
  CreateTable(*store, kSchema, {"main", "other"});
  alter->Commit();
  CHECK(ErrorOf([&] { earlier->Commit(); }).code() == ErrorCode::kConflict);
  CHECK(ScanRows(*store) == kNew);
  CHECK(store->Read()->GetTable(kTable)->Layout().tablets.size() == 5);
  Upsert(*store, kOld);
  CHECK(ScanRows(*store) == kOld);
}

// No file of this process grows past `bytes` while it lives.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("a disk that fills under the catalog fails the commit and leaves the database whole") {
  const TempDirectory directory;
  Fill(directory.path());
  const auto store = Store::Open(directory.path());
  const auto create_view = [](Transaction& transaction) {
    transaction.CreateView({"main", "v"}, {std::string(30'000, 'q'), "", {}, ""}, false);
  };
  // Within the first record of RocksDB's new manifest, within a later one, and within its table.
  for (const rlim_t bytes : {0, 20, 100, 20'000}) {
    CAPTURE(bytes);
    const Error error = ErrorOf([&] {
      const FileSizeLimit limit(bytes);
      Change(*store, create_view);
    });
    CHECK_MESSAGE(error.code() == ErrorCode::kIo, std::string(error.what()));
    CHECK_FALSE(Store::Open(directory.path())->Read()->FindView({"main", "v"}));
    CHECK(ScanRows(*store) == kOld);
  }
  Change(*store, create_view);
  CHECK(store->Read()->FindView({"main", "v"}));
}

std::string FileEndingIn(const std::string& folder, const std::string& suffix) {
  const std::set<std::string> names = FilesIn(folder);
  const auto name = std::ranges::find_if(names, [&](auto& n) { return n.ends_with(suffix); });
  REQUIRE(name != names.end());
  return folder + "/" + *name;
}

TEST_CASE("damage to any byte of a delete file is reported by name") {
  const TempDirectory directory;
  const auto store = Store::Open(directory.path());
  CreateTable(*store, kSchema);
  Upsert(*store, kOld);
  Upsert(*store, NumberedRows(3, 10, "new"));
  const std::string path = FileEndingIn(directory / "data", ".del");
  const std::string intact = ReadFile(path);
  const auto read = [&] { ScanRows(*Store::Open(directory.path())); };
  for (size_t offset = 0; offset < intact.size(); ++offset) {
    CAPTURE(offset);
    std::string damaged = intact;
    damaged[offset] ^= 0x10;
    WriteFile(path, damaged);
    CHECK(Mentions(ErrorOf(read), path));
  }
  WriteFile(path, intact.substr(0, 20));
  CHECK(Mentions(ErrorOf(read), "offset 20"));
  std::filesystem::remove(path);
  CHECK(ErrorOf(read).code() == ErrorCode::kCorruption);
}

TEST_CASE("a damaged catalog is reported, and is not taken for an older or empty one") {
  const TempDirectory directory;
  Fill(directory.path());
  const std::string catalog = directory / "catalog";
  SUBCASE("CURRENT is gone") { std::filesystem::remove(catalog + "/CURRENT"); }
  SUBCASE("a table is gone") { std::filesystem::remove(FileEndingIn(catalog, ".sst")); }
  SUBCASE("the manifest has lost its end") {
    std::string name = ReadFile(catalog + "/CURRENT");
    name.pop_back();
    const std::string manifest = catalog + "/" + name;
    std::filesystem::resize_file(manifest, std::filesystem::file_size(manifest) - 40);
  }
  const std::set<std::string> files = FilesIn(catalog);
  const auto store = Store::Open(directory.path());
  CHECK(ErrorOf([&] { store->Read(); }).code() == ErrorCode::kCorruption);
  CHECK(ErrorOf([&] { Upsert(*store, kNew); }).code() == ErrorCode::kCorruption);
  CHECK(FilesIn(catalog) == files);
}

TEST_CASE("a database of a newer format is refused by name") {
  const TempDirectory directory;
  Fill(directory.path());
  rocksdb::DB* opened = nullptr;
  REQUIRE(rocksdb::DB::Open(rocksdb::Options(), directory / "catalog", &opened).ok());
  const std::array<uint64_t, 2> head{2, 100};
  const rocksdb::Slice bytes(reinterpret_cast<const char*>(head.data()), sizeof head);
  REQUIRE(std::unique_ptr<rocksdb::DB>(opened)->Put(rocksdb::WriteOptions(), "!", bytes).ok());
  const Error error = ErrorOf([&] { Store::Open(directory.path())->Read(); });
  CHECK(error.code() == ErrorCode::kUnsupported);
  CHECK(Mentions(error, "format 2"));
}

}  // namespace
}  // namespace stele
