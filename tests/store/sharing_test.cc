#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "libstore/base/cancellation.h"
#include "libstore/catalog/catalog.h"
#include "libstore/catalog/file_lock.h"
#include "tests/store/test_store.h"
#include "tests/support/process.h"

// Each Store opens its own descriptors, so two of them meet as two processes would.
namespace stele {
namespace {

using namespace std::chrono_literals;

struct Shared {
  Shared() {
    CreateTable(*store, RowSchema(KeyModel::kUnique, 2, false));
    Upsert(*store, rows);
  }

  std::shared_ptr<Store> Another(std::chrono::milliseconds lock_timeout = 60s) const {
    StoreOptions options;
    options.lock_timeout = lock_timeout;
    options.write_buffer_bytes = 1;
    return Store::Open(directory.path(), options);
  }
  Descriptor LockCatalog(LockMode mode, std::chrono::milliseconds timeout = 60s) const {
    return LockWholeFile(directory / "locks/catalog", directory / "locks/gate", mode, timeout,
                         "it");
  }
  void Drop() const {
    Change(*store, [](Transaction& transaction) { transaction.DropTable(kTable); });
  }

  const TempDirectory directory;
  const std::shared_ptr<Store> store = Store::Open(directory.path());
  const Rows rows = NumberedRows(0, 100, "old");
};

TEST_CASE_FIXTURE(Shared, "a read sees each commit, and needs no lock while there is none") {
  const auto reader = Another(0ms);
  CHECK(ScanRows(*reader) == rows);
  {
    const Descriptor lock = LockCatalog(LockMode::kExclusive);
    CHECK(ScanRows(*reader) == rows);
    CHECK(ErrorOf([&] { Another(1ms)->Read(); }).code() == ErrorCode::kLockTimeout);
  }
  Upsert(*store, NumberedRows(0, 100, "new"));
  CHECK(ScanRows(*reader) == NumberedRows(0, 100, "new"));
}

TEST_CASE_FIXTURE(Shared,
                  "a wait for a table's lock times out or is cancelled, and stores nothing") {
  const auto catalog = OpenLocalCatalog(DatabaseDirectory(directory.path()), 0ms);
  Hold lock = catalog->LockTable(store->Read()->GetTable(kTable)->id(), "t");
  const Error error = ErrorOf([&] { Upsert(*Another(5ms), NumberedRows(0, 9, "timed out")); });
  CHECK(error.code() == ErrorCode::kLockTimeout);
  CHECK(Mentions(error, "table 't'"));
  {
    const std::jthread canceller([] {
      std::this_thread::sleep_for(50ms);
      RequestCancellation();
    });
    CHECK(ErrorOf([&] { Upsert(*store, NumberedRows(0, 9, "cancelled")); }).code() ==
          ErrorCode::kCancelled);
  }
  ClearCancellation();
  CHECK(ScanRows(*store) == rows);
  CHECK(HasNoLeftovers(*store));

  lock.reset();
  CHECK(Upsert(*store, rows).rows_written == rows.size());
}

TEST_CASE_FIXTURE(Shared, "readers that come after a waiting writer cannot pass it") {
  std::optional<Descriptor> first_reader = LockCatalog(LockMode::kShared);
  std::atomic<bool> has_lock = false;
  std::jthread writer([&] { has_lock = LockCatalog(LockMode::kExclusive).is_open(); });
  while (ErrorOf([&] { LockCatalog(LockMode::kShared, 1ms); }).code() != ErrorCode::kLockTimeout) {
    std::this_thread::yield();
  }
  CHECK_FALSE(has_lock);
  first_reader.reset();
  writer.join();
  CHECK(has_lock);
}

TEST_CASE_FIXTURE(Shared, "a dropped table's space comes back at once when nobody reads it") {
  CHECK(ScanRows(*store) == rows);
  Drop();
  CHECK(FilesIn(directory / "data").empty());
  CHECK(ReadFile("/proc/self/maps").find(directory / "data") == std::string::npos);
}

TEST_CASE_FIXTURE(Shared, "a reader keeps a dropped table's files until it ends") {
  const uint64_t bytes = BytesIn(directory / "data");
  const auto other = Another();
  Store* reader = store.get();
  SUBCASE("in the same process") {}
  SUBCASE("in another") { reader = other.get(); }
  auto table = reader->Read()->GetTable(kTable);
  Drop();
  store->Collect();
  CHECK(store->RetainedBytes() == bytes);
  CHECK(ScanRows(table) == rows);

  table.reset();
  CHECK(store->RetainedBytes() == 0);
  if (reader != store.get()) {
    Change(*Another(), [](Transaction& transaction) { transaction.CreateDatabase("next"); });
    reader->Read();
  }
  CHECK(FilesIn(directory / "data").empty());
  CHECK(ReadFile("/proc/self/maps").find(directory / "data") == std::string::npos);
}

TEST_CASE_FIXTURE(Shared, "a snapshot that has read nothing outlasts many commits") {
  Upsert(*store, rows);
  const auto snapshot = Another()->Read();
  for (int i = 0; i < 20; ++i) Upsert(*store, NumberedRows(i, 50, "new"));
  CHECK(store->Read()->GetTable(kTable)->Layout().bytes_retained > 0);
  CHECK(FilesIn(directory / "catalog").size() < 18);
  CHECK(ScanRows(snapshot->GetTable(kTable)) == rows);
}

TEST_CASE_FIXTURE(Shared, "a read-only database can be read and pinned") {
  RunShell("chmod -R a-w " + directory.path());
  auto table = Another()->Read()->GetTable(kTable);
  CHECK(ScanRows(table) == rows);
  RunShell("chmod -R u+w " + directory.path());
  Drop();
  CHECK(store->RetainedBytes() > 0);
}

TEST_CASE_FIXTURE(Shared, "the sweeper spares a live writer's files and takes a dead one's") {
  const std::set<std::string> committed = FilesIn(directory / "data");
  const auto transaction = BeginWrite(*Another(), NumberedRows(0, 100, "new"));
  const std::set<std::string> with_pending = FilesIn(directory / "data");
  REQUIRE(with_pending.size() > committed.size());

  // As if the first writer had died after its commit, with one more file begun.
  const std::string dead_id = committed.begin()->substr(0, committed.begin()->find('-'));
  WriteFile(directory / "writers/" + dead_id, "");
  WriteFile(directory / "data/" + dead_id + "-99.seg", "torn");
  store->Collect();
  CHECK(FilesIn(directory / "data") == with_pending);
  transaction->Commit();
  CHECK(ScanRows(*Another()) == NumberedRows(0, 100, "new"));
  CHECK(HasNoLeftovers(*store));
}

}  // namespace
}  // namespace stele
