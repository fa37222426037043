#include <doctest/doctest.h>
#include <fmt/format.h>

#include <atomic>
#include <future>
#include <thread>

#include "libstore/base/cancellation_scope.h"
#include "libstore/base/error.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

using Lines = std::vector<std::string>;

// Sessions of one store, as a server has. While the table is locked, their writes pile up.
struct Writers {
  TempDirectory directory;
  std::shared_ptr<Store> store = Store::Open(directory / "db");
  TestDatabase db{store};
  std::unique_ptr<Transaction> lock;

  void Lock() {
    lock = store->Begin();
    lock->LockTable({"main", "t"});
  }

  // Gives "ok", or the error's code.
  std::future<std::string> Start(std::string sql, const Cancellation* cancellation = nullptr) {
    return std::async(std::launch::async, [this, sql, cancellation] {
      const CancellationScope scope(cancellation);
      try {
        TestDatabase(store).Run(sql);
        return std::string("ok");
      } catch (const Error& error) {
        return std::string(ErrorCodeName(error.code()));
      }
    });
  }

  static void LetThemQueue() { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }

  Lines RunTogether(const Lines& statements) {
    Lock();
    std::vector<std::future<std::string>> running;
    for (const std::string& sql : statements) running.push_back(Start(sql));
    LetThemQueue();
    lock.reset();
    Lines outcomes;
    for (auto& one : running) outcomes.push_back(one.get());
    return outcomes;
  }
};

TEST_CASE_FIXTURE(Writers, "concurrent inserts share commits, and each sees its own row at once") {
  db.Run(
      "CREATE TABLE t (id BIGINT NOT NULL AUTO_INCREMENT, k INT, twice INT AS (k * 2)) "
      "PRIMARY KEY (id)");
  const uint64_t before = store->Read()->version();
  std::atomic<int> unseen{0};
  std::vector<std::thread> threads;
  for (int writer = 0; writer < 16; ++writer) {
    threads.emplace_back([&, writer] {
      TestDatabase own(store);
      for (int k = writer * 5; k < writer * 5 + 5; ++k) {
        own.Run(fmt::format("INSERT INTO t (k) VALUES ({})", k));
        unseen += own.Run(fmt::format("SELECT k FROM t WHERE k = {}", k)).size() == 1 ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(unseen == 0);
  CHECK(TestDatabase(store->directory()).Run("SELECT count(DISTINCT id), sum(twice) FROM t") ==
        Lines{"80,6320"});
  CHECK(store->Read()->version() - before < 160);  // Alone, each takes two: one for its number.
}

TEST_CASE_FIXTURE(Writers, "a row with no partition fails only its own insert") {
  db.Run("CREATE TABLE t (k INT) PARTITION BY RANGE (k) (PARTITION p VALUES LESS THAN (10))");
  CHECK(RunTogether({"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)",
                     "INSERT INTO t VALUES (3), (30)", "INSERT INTO t VALUES (4)"}) ==
        Lines{"ok", "ok", "bad_input", "ok"});
  CHECK(db.Run("SELECT k FROM t ORDER BY k") == Lines{"1", "2", "4"});
}

TEST_CASE_FIXTURE(Writers, "a sum that overflows in the commit fails only its own insert") {
  db.Run("CREATE TABLE t (k INT, v TINYINT SUM) AGGREGATE KEY (k)");
  db.Run("INSERT INTO t VALUES (0, 100)");
  CHECK(RunTogether({"INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (1, 2)",
                     "INSERT INTO t VALUES (2, 1), (0, 100)", "INSERT INTO t VALUES (1, 4)"}) ==
        Lines{"ok", "ok", "overflow", "ok"});
  CHECK(db.Run("SELECT * FROM t ORDER BY k") == Lines{"0,100", "1,7"});
}

TEST_CASE_FIXTURE(Writers,
                  "a cancelled insert leaves its group, even while that waits for a lock") {
  db.Run("CREATE TABLE t (k INT)");
  Lock();
  Cancellation first;
  Cancellation later;
  auto leading = Start("INSERT INTO t VALUES (1)", &first);
  LetThemQueue();
  auto before = Start("INSERT INTO t VALUES (2)");
  auto following = Start("INSERT INTO t VALUES (3)", &later);
  auto after = Start("INSERT INTO t VALUES (4)");
  LetThemQueue();
  first.Request("killed");
  CHECK(leading.get() == "cancelled");
  LetThemQueue();
  later.Request("killed");
  CHECK(following.get() == "cancelled");
  lock.reset();
  CHECK(before.get() == "ok");
  CHECK(after.get() == "ok");
  CHECK(db.Run("SELECT k FROM t ORDER BY k") == Lines{"2", "4"});
}

TEST_CASE_FIXTURE(Writers, "inserts that wait while their table is replaced go to the new one") {
  db.Run("CREATE TABLE t (k INT)");
  Lock();
  std::vector<std::future<std::string>> running;
  for (int k = 1; k <= 3; ++k)
    running.push_back(Start(fmt::format("INSERT INTO t VALUES (2026010{})", k)));
  LetThemQueue();
  TableSchema schema = lock->snapshot()->GetTable({"main", "t"})->schema();
  schema.columns[0].type = DataType::Date();
  lock->DropTable({"main", "t"});
  lock->CreateTable({"main", "t"}, schema);
  lock->Commit();
  for (auto& one : running) CHECK(one.get() == "ok");
  CHECK(db.Run("SELECT count(*), max(k) FROM t") == Lines{"3,2026-01-03"});
}

}  // namespace
}  // namespace stele
