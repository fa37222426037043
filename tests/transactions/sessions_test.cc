#include <doctest/doctest.h>

#include <atomic>
#include <functional>
#include <thread>

#include "libstore/base/error.h"
#include "libstore/compaction/compactor.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

using Lines = std::vector<std::string>;

bool Conflicts(TestDatabase& session, const std::string& sql) {
  try {
    session.Run(sql);
    return false;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kConflict) throw;
    return true;
  }
}

// Runs `work` on three threads, each with a session of its own, and returns their errors.
std::string Race(const TestDatabase& database,
                 const std::function<void(TestDatabase&, int)>& work) {
  std::string errors[3];
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([&, i] {
        try {
          TestDatabase session(database.directory());
          work(session, i);
        } catch (const Error& error) {
          errors[i] = error.what();
        }
      });
    }
  }
  return errors[0] + errors[1] + errors[2];
}

struct TwoSessions {
  TwoSessions() {
    a.Run("CREATE TABLE t (k INT, v INT) UNIQUE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1");
    a.Run("CREATE TABLE log (k INT, v INT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1");
    a.Run("INSERT INTO t VALUES (1, 0), (2, 0)");
    a.Run("INSERT INTO log VALUES (1, 0), (2, 0)");
  }

  // Whether a transaction of `mine` fails because `theirs` commits first.
  bool Loses(const std::string& mine, const std::string& theirs) {
    a.Run("BEGIN");
    a.Run(mine);
    b.Run(theirs);
    return Conflicts(a, "COMMIT");
  }
  Lines Rows(const std::string& table) {
    return b.Run("SELECT * FROM " + table + " ORDER BY k, v");
  }

  TestDatabase a;
  TestDatabase b{a.directory()};
};

TEST_CASE_FIXTURE(TwoSessions, "a transaction reads its snapshot, and commits all tables at once") {
  a.Run("BEGIN");
  b.Run("INSERT INTO t VALUES (3, 0)");
  a.Run("UPDATE t SET v = 1");
  a.Run("INSERT INTO log SELECT 9, sum(v) FROM t");
  CHECK(Rows("t") == Lines{"1,0", "2,0", "3,0"});
  CHECK(Rows("log").size() == 2);
  a.Run("COMMIT");
  CHECK(Rows("t") == Lines{"1,1", "2,1", "3,0"});
  CHECK(Rows("log") == Lines{"1,0", "2,0", "9,2"});
}

TEST_CASE_FIXTURE(TwoSessions, "a conflict on one table commits nothing to the other") {
  a.Run("BEGIN");
  a.Run("DELETE FROM log");
  a.Run("UPDATE t SET v = 1 WHERE k = 1");
  b.Run("INSERT INTO t VALUES (1, 5)");
  CHECK(Conflicts(a, "COMMIT"));
  CHECK(a.Run("SELECT (SELECT count(*) FROM log), sum(v) FROM t") == Lines{"2,5"});
}

TEST_CASE_FIXTURE(TwoSessions, "only writes to the same rows conflict") {
  CHECK_FALSE(Loses("UPDATE t SET v = v + 1 WHERE k = 1", "UPDATE t SET v = v + 2 WHERE k = 2"));
  CHECK_FALSE(Loses("INSERT INTO t VALUES (3, 3)", "INSERT INTO t VALUES (3, 9)"));
  CHECK(Rows("t") == Lines{"1,1", "2,2", "3,3"});
  CHECK(Loses("DELETE FROM t WHERE v = 1", "UPDATE t SET v = 7 WHERE k = 1"));
  CHECK(Loses("UPDATE t SET v = 0 WHERE k = 2", "DELETE FROM t WHERE k = 2"));
  CHECK(Loses("INSERT INTO t SELECT k, v + 1 FROM t", "INSERT INTO t VALUES (3, 9)"));
  CHECK(Loses("INSERT OVERWRITE t SELECT k, 0 FROM t", "INSERT INTO t VALUES (4, 4)"));
  CHECK(Rows("t") == Lines{"1,7", "3,9", "4,4"});
  CHECK_FALSE(Loses("INSERT OVERWRITE t VALUES (5, 5)", "INSERT INTO t VALUES (6, 6)"));
  CHECK(Rows("t") == Lines{"5,5"});
  CHECK(Loses("UPDATE t SET v = 0", "TRUNCATE t"));

  CHECK_FALSE(Loses("DELETE FROM log WHERE k = 1", "INSERT INTO log VALUES (1, 1), (3, 3)"));
  CHECK_FALSE(Loses("DELETE FROM log WHERE k = 2", "DELETE FROM log WHERE k = 3"));
  CHECK(Rows("log") == Lines{"1,1"});
  CHECK(Loses("DELETE FROM log", "DELETE FROM log"));
  CHECK(Loses("INSERT INTO log VALUES (1, 1)", "DROP TABLE log"));
}

TEST_CASE_FIXTURE(TwoSessions,
                  "a delete finds its rows after a compaction, however alike they are") {
  const auto delete_across_compaction = [&](const std::string& theirs) {
    a.Run("BEGIN");
    a.Run("DELETE FROM log WHERE k = 1");
    b.Run(theirs);
    REQUIRE_FALSE(CompactNow(*Store::Open(a.directory()), {.eagerness = Eagerness::kFull}).empty());
    return !Conflicts(a, "COMMIT");
  };
  a.Run("INSERT INTO log VALUES (1, 0), (1, NULL)");
  CHECK(delete_across_compaction("INSERT INTO log VALUES (1, 0), (0, 0)"));
  CHECK(Rows("log") == Lines{"0,0", "1,0", "2,0"});
  CHECK_FALSE(delete_across_compaction("DELETE FROM log WHERE k > 0"));
}

TEST_CASE_FIXTURE(TwoSessions, "racing increments lose none") {
  CHECK(Race(a, [](TestDatabase& session, int thread) {
          for (int i = 0; i < 10; ++i) {
            if (thread != 0) {
              session.Run("UPDATE t SET v = v + 1 WHERE k = 1");
              continue;
            }
            do {
              session.Run("BEGIN");
              session.Run("UPDATE t SET v = v + 1");
            } while (Conflicts(session, "COMMIT"));
          }
        }) == "");
  CHECK(Rows("t") == Lines{"1,30", "2,10"});
}

TEST_CASE_FIXTURE(TwoSessions, "racing moves between tables keep every row once, for any reader") {
  a.Run("INSERT INTO log VALUES (3, 0), (4, 0), (5, 0), (6, 0), (7, 0), (8, 0), (9, 0), (10, 0)");
  a.Run("CREATE TABLE done (k INT)");
  std::atomic<int> torn_reads{0};
  CHECK(Race(a, [&](TestDatabase& session, int thread) {
          while (session.Run("SELECT count(*) FROM log") != Lines{"0"}) {
            const Lines total = session.Run(
                "SELECT sum(k) FROM (SELECT k FROM log UNION ALL SELECT k FROM done) x");
            if (total != Lines{"55"}) ++torn_reads;
            if (thread == 0) continue;
            session.Run("BEGIN");
            session.Run("INSERT INTO done SELECT k FROM log ORDER BY k LIMIT 1");
            session.Run("DELETE FROM log WHERE k = (SELECT min(k) FROM log)");
            Conflicts(session, "COMMIT");
          }
        }) == "");
  CHECK(torn_reads == 0);
  CHECK(a.Run("SELECT count(*), sum(k) FROM done") == Lines{"10,55"});
}

TEST_CASE_FIXTURE(TwoSessions, "inserts that read nothing are stored together") {
  a.Run("TRUNCATE t");
  a.Run("BEGIN");
  for (int i = 0; i < 3000; ++i) a.Run(fmt::format("INSERT INTO t VALUES ({}, {})", i % 2, i));
  a.Run("COMMIT");
  CHECK(Rows("t") == Lines{"0,2998", "1,2999"});
}

}  // namespace
}  // namespace stele
