#include "libstore/table/history.h"

#include <doctest/doctest.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "libstore/compaction/compactor.h"
#include "libstore/table/backup.h"
#include "libstore/table/truncate.h"
#include "tests/store/faulty_file_system.h"
#include "tests/store/test_store.h"

namespace stele {
namespace {

const Rows kOld = NumberedRows(0, 40, "old");
const Rows kNew = NumberedRows(0, 40, "new");

// A table that keeps history for a day, by a clock that the test sets.
struct Fixture {
  Fixture() {
    StoreOptions options;
    options.clock = [this] { return now; };
    store = Store::Open(directory.path(), options);
    TableSchema schema = RowSchema(KeyModel::kUnique, 2, false);
    schema.properties.clear();
    CreateTable(*store, schema);
  }

  std::shared_ptr<const TableSnapshot> Table() const { return store->Read()->GetTable(kTable); }
  Rows RowsAsOf(uint64_t version) const { return ScanRows(TableAsOf(Table(), version)); }
  size_t Points() const { return ListVersions(*Table()).size() - 1; }

  void Compact() const {
    Compactor compactor(*store, {.eagerness = Eagerness::kFull});
    std::vector<CompactionTask> tasks = compactor.Plan({});
    for (std::span rest(tasks); !rest.empty();) rest = rest.subspan(compactor.RunSome(rest));
  }

  bool HoldsJustTableAndHistory() const {
    store->Collect();
    const TableLayout layout = Table()->Layout();
    return BytesIn(directory.path() + "/data") == layout.bytes + layout.bytes_retained;
  }

  TempDirectory directory;
  std::chrono::system_clock::time_point now = std::chrono::system_clock::now();
  std::shared_ptr<Store> store;
};

TEST_CASE_FIXTURE(Fixture, "every kept version reads as it did, whatever came after it") {
  std::mt19937 random(7);
  std::map<uint64_t, Rows> seen;
  for (int step = 0; step < 80; ++step) {
    CAPTURE(step);
    seen[ListVersions(*Table()).back().version] = ScanRows(*store);
    const std::vector<TableVersion> versions = ListVersions(*Table());
    for (const TableVersion& kept : versions) {
      REQUIRE(RowsAsOf(kept.version) == seen.at(kept.version));
    }
    REQUIRE(HoldsJustTableAndHistory());
    now += std::chrono::hours(2);
    const auto choice = random() % 12;
    if (choice < 6) {
      Upsert(*store, NumberedRows(random() % 200, 30, std::to_string(step)));
    } else if (choice < 8) {
      Compact();
    } else if (choice < 10) {
      const uint64_t version = versions[random() % versions.size()].version;
      Revert(*store, kTable, version);
      REQUIRE(ScanRows(*store) == seen.at(version));
    } else if (choice < 11) {
      Change(*store, [](Transaction& transaction) { Truncate(transaction, kTable); });
    } else {
      Change(*store, [](Transaction& transaction) { transaction.DropTable(kTable); });
      RecoverTable(*store, kTable, kTable.table);
      REQUIRE(ScanRows(*store) == seen.rbegin()->second);
    }
  }
  ExpireHistory(*store, {}, /*purge=*/true);
  store->Collect();
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE_FIXTURE(Fixture, "a point outlasts compaction, and its space comes back after a day") {
  const uint64_t version = Upsert(*store, kOld).version;
  CHECK(Points() == 0);
  Upsert(*store, kNew);
  Compact();
  CHECK(Points() == 1);
  now += std::chrono::hours(23);
  ExpireHistory(*store);
  CHECK(HoldsJustTableAndHistory());
  CHECK(RowsAsOf(version) == kOld);

  auto reader = TableAsOf(Table(), version);
  now += std::chrono::hours(1);
  ExpireHistory(*store);
  store->Collect();
  CHECK(Mentions(ErrorOf([&] { RowsAsOf(version); }), "is not kept"));
  CHECK(ScanRows(reader) == kOld);
  reader.reset();
  store->Collect();
  CHECK(HasNoLeftovers(*store));
}

TEST_CASE_FIXTURE(Fixture, "any commit expires a dropped table") {
  Upsert(*store, kOld);
  Change(*store, [](Transaction& transaction) { transaction.DropTable(kTable); });
  now += std::chrono::hours(24);
  Change(*store, [](Transaction& transaction) { transaction.CreateDatabase("other"); });
  CHECK(HasNoLeftovers(*store));
  CHECK(ErrorOf([&] { RecoverTable(*store, kTable, "t"); }).code() == ErrorCode::kNotFound);
}

TEST_CASE_FIXTURE(Fixture, "points are limited in number and in bytes") {
  Rows rows = NumberedRows(0, 4000, "");
  std::mt19937_64 random(1);
  for (Row& row : rows) row.text = std::to_string(random());
  Upsert(*store, rows);
  for (int i = 0; i < 103; ++i) Upsert(*store, {rows[0]});
  CHECK(Points() == 100);
  for (int i = 0; i < 5; ++i) {
    Change(*store, [&](Transaction& transaction) {
      transaction.Write(kTable, {.replace = WriteOptions::Replace::kAll}).Append(0, ToBatch(rows));
    });
  }
  CHECK(Points() == 2);
  CHECK(HoldsJustTableAndHistory());
}

TEST_CASE_FIXTURE(Fixture, "a load that spans a revert or a restore conflicts") {
  const TempDirectory backups;
  const uint64_t version = Upsert(*store, kOld).version;
  BackUp(*store, backups.path());
  Upsert(*store, kNew);
  auto load = BeginWrite(*store, NumberedRows(20, 40, "late"));
  SUBCASE("revert") { Revert(*store, kTable, version); }
  SUBCASE("restore") { Restore(*store, backups.path(), /*force=*/true); }
  CHECK(ErrorOf([&] { load->Commit(); }).code() == ErrorCode::kConflict);
  CHECK(ScanRows(*store) == kOld);
}

TEST_CASE_FIXTURE(Fixture, "backups are incremental, readable and restorable") {
  const TempDirectory backups;
  Upsert(*store, kNew);
  Upsert(*store, kOld);
  CHECK(BackUp(*store, backups.path()).files_copied == 6);
  CHECK(BackUp(*store, backups.path()).files_copied == 0);
  Upsert(*store, kNew);
  Compact();
  CHECK(BackUp(*store, backups.path(), 2).number == 3);
  const auto backup = Store::Open(backups.path());
  CHECK(ScanRows(*backup) == kNew);
  CHECK(Mentions(ErrorOf([&] { Upsert(*backup, kOld); }), "is a backup"));
  CHECK(Mentions(ErrorOf([&] { BackUp(*backup, directory.path()); }), "not a backup directory"));

  const TempDirectory elsewhere;
  const auto copy = Store::Open(elsewhere.path());
  CHECK(Mentions(ErrorOf([&] { Restore(*copy, backups.path(), false, 1); }), "numbers 2 to 3"));
  Restore(*copy, backups.path(), false, 2);
  CHECK(ScanRows(*copy) == kOld);
  CHECK(HasNoLeftovers(*copy));
  CHECK(Upsert(*copy, kOld).version > 3);
  CHECK(ErrorOf([&] { Restore(*copy, backups.path()); }).code() == ErrorCode::kAlreadyExists);
  const auto reader = copy->Read()->GetTable(kTable);
  Restore(*copy, backups.path(), /*force=*/true);
  ExpireHistory(*copy, {}, /*purge=*/true);
  copy->Collect();
  CHECK(ScanRows(*copy) == kNew);
  CHECK(ScanRows(reader) == kOld);

  BackUp(*store, backups.path(), 1);
  CHECK(HasNoLeftovers(*backup));
}

TEST_CASE_FIXTURE(Fixture, "a damaged file is not backed up") {
  const TempDirectory backups;
  Upsert(*store, kOld);
  const std::string data = directory.path() + "/data/";
  const std::string path = data + *FilesIn(data).begin();
  std::fstream(path).seekp(20).write("damage", 6);
  CHECK(Mentions(ErrorOf([&] { BackUp(*Store::Open(directory.path()), backups.path()); }), path));
  CHECK_FALSE(Store::Open(backups.path())->Exists());
}

TEST_CASE_FIXTURE(Fixture, "a backup or restore that fails at any I/O call is all or nothing") {
  const TempDirectory earlier;  // Has the old rows.
  const TempDirectory later;
  Upsert(*store, kOld);
  BackUp(*store, earlier.path());
  bool is_backup = true;
  SUBCASE("backup") {}
  SUBCASE("restore") {
    is_backup = false;
    std::filesystem::remove_all(earlier.path());
    std::filesystem::copy(directory.path(), earlier.path(),
                          std::filesystem::copy_options::recursive);
  }
  Upsert(*store, kNew);
  BackUp(*store, later.path());
  const auto copy_to = [&](const std::string& path, const StoreOptions& options) {
    if (is_backup) return BackUp(*Store::Open(directory.path(), options), path, 1);
    return Restore(*Store::Open(path, options), later.path(), /*force=*/true);
  };
  for (const bool power_cut : {false, true}) {
    for (int call = 1;; ++call) {
      CAPTURE(power_cut);
      CAPTURE(call);
      const TempDirectory target;
      std::filesystem::copy(earlier.path(), target.path(),
                            std::filesystem::copy_options::recursive);
      const auto files = std::make_shared<FaultyFileSystem>(call, power_cut);
      const Error error = ErrorOf([&] { copy_to(target.path(), {.files = files}); });
      const bool acknowledged = Mentions(error, "no error");
      CHECK_MESSAGE((acknowledged || Mentions(error, "injected")), std::string(error.what()));
      if (power_cut) files->LosePower(call);
      CHECK(ScanRows(*Store::Open(target.path())) == (acknowledged ? kNew : kOld));

      copy_to(target.path(), {});
      const auto result = Store::Open(target.path());
      ExpireHistory(*result, {}, /*purge=*/true);
      result->Collect();
      CHECK(ScanRows(*result) == kNew);
      CHECK(HasNoLeftovers(*result));
      if (!files->has_failed()) break;
    }
  }
}

}  // namespace
}  // namespace stele
