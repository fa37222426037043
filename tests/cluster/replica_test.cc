#include <filesystem>
#include <set>

#include "libexec/plan/binder/binder.h"
#include "libexec/session/planning.h"
#include "libstore/base/cancellation.h"
#include "libstore/compaction/compactor.h"
#include "libstore/table/backup.h"
#include "tests/cluster/fixture.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using Lines = std::vector<std::string>;
using FileContents = std::map<std::string, std::string>;

// The values in some of a result's columns, with how often each occurs.
class Tally final : public ResultWriter {
 public:
  explicit Tally(Lines names) : names_(std::move(names)) {}
  void Begin(const std::vector<ResultColumn>& columns) override { columns_ = columns; }
  void Write(const Batch& batch) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      std::string line;
      for (const std::string& name : names_) {
        const size_t c = std::ranges::find(columns_, name, &ResultColumn::name) - columns_.begin();
        line +=
            (line.empty() ? "" : " ") + ToText(batch.columns.at(c).ValueAt(row), columns_[c].type);
      }
      ++counts[line];
    }
  }
  void End() override {}

  std::map<std::string, int> counts;

 private:
  Lines names_;
  std::vector<ResultColumn> columns_;
};
using Counts = std::map<std::string, int>;

struct Nodes {
  Lines Sql(size_t node, const std::string& sql) {
    return TestDatabase(cluster.node(node).store()).Run(sql);
  }
  Counts Admin(size_t node, const std::string& sql, Lines columns = {}) {
    Tally tally(std::move(columns));
    REQUIRE(
        cluster.node(node).RunStatement({sql}, NewScope(cluster.node(node).store()), true, tally));
    return tally.counts;
  }
  Counts Replicas(size_t node = 1) {
    return Admin(node, "SHOW TABLETS FROM t", {"BackendId", "State"});
  }
  bool Settles(const Counts& replicas, size_t node = 1) {
    return Eventually([&] { return Replicas(node) == replicas; });
  }

  void Start(size_t nodes, const std::string& properties = "") {
    for (size_t node = 1; node <= nodes; ++node) cluster.Start(node);
    cluster.AwaitAgreement();
    Create("t", properties);
    Write(1, 1);
  }
  void Create(const std::string& table, const std::string& properties) {
    Sql(1, fmt::format(
               "CREATE TABLE {} (k INT, v INT) UNIQUE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 6 {}",
               table, properties.empty() ? "" : "PROPERTIES (" + properties + ")"));
  }
  // Sets the first 1000 / `value` keys to that value, so the sum stays 1000 for the last one.
  void Write(size_t node, int value) {
    Sql(node, fmt::format("INSERT INTO t SELECT number, {0} FROM numbers('number' = '{1}')", value,
                          1000 / value));
  }
  bool Reads(size_t node, int value) {
    return Sql(node, fmt::format("SELECT count(*), sum(if(v = {}, v, 0)) FROM t", value)) ==
           Lines{"1000,1000"};
  }

  FileContents FilesOf(size_t node) {
    FileContents files;
    for (const auto& entry : fs::directory_iterator(cluster.DirectoryOf(node) + "/data")) {
      FailureOf([&] { files[entry.path().filename()] = ReadFile(entry.path()); });
    }
    return files;
  }
  bool BecomeIdentical(size_t a, size_t b) {
    return Eventually([&] { return !FilesOf(a).empty() && FilesOf(a) == FilesOf(b); });
  }

  TestCluster cluster{SharedEtcd(), 0};
};

TEST_CASE_FIXTURE(Nodes, "a write is on every replica, and any node reads and upserts") {
  Start(3);
  CHECK(Replicas() == Counts{{"1 NORMAL", 6}, {"2 NORMAL", 6}, {"3 NORMAL", 6}});
  CHECK(FilesOf(1).size() == 6);
  CHECK(FilesOf(2) == FilesOf(1));
  CHECK(FilesOf(3) == FilesOf(1));

  cluster.options.is_observer = true;
  cluster.Start(4);
  Write(4, 2);
  for (const size_t node : {1, 2, 3, 4}) CHECK(Reads(node, 2));
  CompactNow(*cluster.node(2).store(), {.eagerness = Eagerness::kFull});
  CHECK(Reads(4, 2));
  Sql(1, "ALTER TABLE t SET ('history.ttl_seconds' = '0')");
  CHECK(Eventually([&] { return FilesOf(3).size() == 6 && FilesOf(4).empty(); }));
  CHECK(BecomeIdentical(1, 3));
  CHECK(Admin(4, "SHOW FRONTENDS", {"Role", "IsMaster"}) ==
        Counts{{"FOLLOWER true", 1}, {"FOLLOWER false", 2}, {"OBSERVER false", 1}});
  CHECK(Admin(4, "SHOW BACKENDS", {"TabletNum", "Alive"}) == Counts{{"6 true", 3}});
}

TEST_CASE_FIXTURE(Nodes, "with one of three replicas down writes go on, and it catches up") {
  Start(3);
  cluster.Stop(3);
  Write(1, 2);
  CHECK(Admin(2, "SHOW TABLETS FROM t", {"BackendId", "Version", "State"}) ==
        Counts{{"1 3 NORMAL", 6}, {"2 3 NORMAL", 6}, {"3 2 BEHIND", 6}});
  cluster.Start(3);
  CHECK(Reads(3, 2));
  // The majority is now another, which must not leave the last write behind.
  cluster.Stop(1);
  Write(2, 4);
  cluster.Stop(2);
  CHECK(Reads(3, 4));
  CHECK(Sql(3, "SELECT count(*) FROM t WHERE v = 2") == Lines{"250"});
}

TEST_CASE_FIXTURE(Nodes, "with one of two replicas down a write fails, and leaves nothing") {
  Start(2);
  const FileContents before = FilesOf(1);
  const std::string down = cluster.node(2).Describe(2);
  cluster.Stop(2);
  const doctest::String failure = FailureOf([&] { Write(1, 2); });
  CHECK(failure == Contains("reached 1 of the 2 replicas"));
  CHECK(failure == Contains("tablet "));
  CHECK(failure == Contains(down.c_str()));
  CHECK(Reads(1, 1));
  CHECK(FilesOf(1) == before);

  Sql(1, "ALTER TABLE t SET ('min_load_replica_num' = '1')");
  Write(1, 2);
  cluster.Start(2);
  CHECK(BecomeIdentical(1, 2));
}

TEST_CASE_FIXTURE(Nodes, "the copies of a write that fails after sending them are removed") {
  Start(2);
  const FileContents before = FilesOf(2);
  cluster.options.store.lock_timeout = std::chrono::seconds(3);
  cluster.Stop(1);
  cluster.Start(1);
  Hold lock = CatalogOf(*cluster.node(2).store())
                  .LockTable(cluster.node(2).store()->Read()->GetTable({"main", "t"})->id(), "t");
  CHECK(FailureOf([&] { Write(1, 2); }) == Contains("lock_timeout"));
  // They stayed for as long as their writer ran.
  CHECK(FilesOf(2).size() > before.size());
  CHECK(Eventually([&] { return FilesOf(2) == before; }));
}

TEST_CASE_FIXTURE(Nodes, "a third node gets its share, and a decommissioned one gives its up") {
  Start(2, "'colocate_with' = 'g'");
  Create("u", "'colocate_with' = 'g'");
  Sql(2, "INSERT INTO u SELECT * FROM t");
  const Counts tablets = Admin(1, "SHOW TABLETS FROM t", {"TabletId", "Bucket"});
  CHECK(FailureOf([&] { Admin(1, "ALTER SYSTEM DECOMMISSION BACKEND '2'"); }) ==
        Contains("would leave 1 backends"));

  cluster.Start(3);
  CHECK(Settles({{"1 NORMAL", 4}, {"2 NORMAL", 4}, {"3 NORMAL", 4}}));
  CHECK(Admin(3, "SHOW TABLETS FROM t", {"TabletId", "Bucket"}) == tablets);
  CHECK(Admin(3, "SHOW TABLETS FROM t", {"Bucket", "BackendId"}) ==
        Admin(3, "SHOW TABLETS FROM u", {"Bucket", "BackendId"}));
  CHECK(Eventually([&] { return FilesOf(1).size() == 8; }));

  Admin(2, "ALTER SYSTEM DECOMMISSION BACKEND '" + cluster.node(1).address() + "'");
  CHECK(Settles({{"2 NORMAL", 6}, {"3 NORMAL", 6}}));
  CHECK(Admin(2, "SHOW BACKENDS", {"BackendId"}) == Counts{{"2", 1}, {"3", 1}});
  CHECK(Admin(2, "SHOW PROC '/colocation_group'", {"ReplicationNum", "IsStable"}) ==
        Counts{{"2 true", 1}});
  cluster.Stop(1);
  Write(3, 2);
  CHECK(Sql(2, "SELECT count(*) FROM t JOIN u USING (k) WHERE t.v = u.v") == Lines{"500"});
}

TEST_CASE_FIXTURE(Nodes, "a group is unstable until a table that joins it has moved") {
  Start(2, "'replication_num' = '1', 'colocate_with' = 'g'");
  Sql(1,
      "CREATE TABLE tilt (k INT) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ('replication_num' = "
      "'1')");
  Create("u", "'replication_num' = '1'");
  Sql(1, "INSERT INTO u SELECT * FROM t");
  cluster.Stop(2);
  Sql(1, "ALTER TABLE u SET ('colocate_with' = 'g')");
  const auto stability = [&] { return Admin(1, "SHOW PROC '/colocation_group'", {"IsStable"}); };
  CHECK(stability() == Counts{{"false", 1}});
  cluster.Start(2);
  CHECK(Eventually([&] { return stability() == Counts{{"true", 1}}; }));
  CHECK(Sql(2, "SELECT count(*) FROM t JOIN u USING (k)") == Lines{"1000"});
}

TEST_CASE_FIXTURE(Nodes, "a lost node's replicas are made again, under a new leader") {
  cluster.options.repair_after = {};
  Start(3, "'replication_num' = '2'");
  CHECK(cluster.node(1).Leadership() != nullptr);
  cluster.Stop(1);
  CHECK(Settles({{"2 NORMAL", 6}, {"3 NORMAL", 6}}, 2));
  Write(3, 2);
  CHECK(BecomeIdentical(2, 3));
}

TEST_CASE_FIXTURE(Nodes, "damaged and missing files are copied again") {
  Start(2);
  const auto [name, contents] = *FilesOf(2).begin();
  const std::string path = cluster.DirectoryOf(2) + "/data/" + name;
  std::string damaged = contents;
  damaged[damaged.size() / 2] ^= 1;
  SUBCASE("a flipped bit") {
    WriteFile(path + "x", damaged);
    fs::rename(path + "x", path);
  }
  SUBCASE("a lost file") { fs::remove(path); }
  SUBCASE("a lost disk") {
    cluster.options.address = cluster.node(2).address();
    cluster.Stop(2);
    fs::remove_all(cluster.DirectoryOf(2));
    CHECK(cluster.Start(2).self() == 2);
  }
  CHECK(BecomeIdentical(1, 2));
  CHECK(Settles({{"1 NORMAL", 6}, {"2 NORMAL", 6}}));
  CHECK(Admin(1, "ADMIN REPAIR TABLE t", {"DamagedFiles"}) == Counts{{"0", 2}});
  cluster.Stop(1);
  CHECK(Reads(2, 1));
}

TEST_CASE_FIXTURE(Nodes, "a table whose only copy is harmed can be mended, or emptied") {
  Start(1);
  const auto [name, contents] = *FilesOf(1).begin();
  const auto replace_file = [path = cluster.DirectoryOf(1) + "/data/" + name](std::string bytes) {
    WriteFile(path + "x", bytes);
    fs::rename(path + "x", path);
  };
  replace_file(std::string(contents.size(), 'x'));
  REQUIRE(Settles({{"1 NORMAL", 5}, {"1 BEHIND", 1}}));
  SUBCASE("a good copy is put back") { replace_file(contents); }
  SUBCASE("it is emptied, as the manual says") {
    Sql(1, "ALTER TABLE t SET ('history.ttl_seconds' = '0')");
    Sql(1, "TRUNCATE TABLE t");
    Write(1, 1);
  }
  CHECK(Settles({{"1 NORMAL", 6}}));
  CHECK(Reads(1, 1));
}

TEST_CASE_FIXTURE(Nodes, "a dropped table holds no decommission up, and can be recovered") {
  Start(2);
  Sql(1, "DROP TABLE t");
  Admin(1, "ALTER SYSTEM DECOMMISSION BACKEND '2'");
  CHECK(Eventually([&] { return Admin(1, "SHOW BACKENDS", {"BackendId"}) == Counts{{"1", 1}}; }));
  cluster.Stop(2);
  Sql(1, "RECOVER TABLE t");
  CHECK(Reads(1, 1));
}

TEST_CASE_FIXTURE(Nodes, "replication_num can change, and is bounded by the backends") {
  Start(2, "'replication_num' = '1'");
  CHECK(FailureOf([&] { Create("u", "'replication_num' = '3'"); }) ==
        Contains("the cluster has 2"));
  CHECK(FailureOf([&] { Create("u", "'min_load_replica_num' = '3'"); }) == Contains("at most"));
  Sql(1, "ALTER TABLE t SET ('replication_num' = '2')");
  Write(2, 2);
  CHECK(Settles({{"1 NORMAL", 6}, {"2 NORMAL", 6}}));
  Sql(1, "ALTER TABLE t SET ('replication_num' = '1')");
  CHECK(Settles({{"1 NORMAL", 3}, {"2 NORMAL", 3}}));
  CHECK(Reads(1, 2));
  cluster.Stop(2);
  cluster.options.is_observer = true;
  cluster.Start(3);
  CHECK(FailureOf([&] { Reads(3, 2); }) == Contains("backend 2"));
}

TEST_CASE_FIXTURE(Nodes, "a directory's database moves into a cluster, and back") {
  const TempDirectory outside;
  TestDatabase alone(outside / "db");
  alone.Run(
      "CREATE TABLE t (k INT, v INT) UNIQUE KEY (k) PROPERTIES ('changelog.enable' = 'true')");
  alone.Run("INSERT INTO t VALUES (1, 1), (2, 2)");
  alone.Run("CREATE STREAM s ON TABLE t");
  alone.Run("INSERT INTO t VALUES (2, 3)");
  for (const size_t node : {1, 2}) cluster.Start(node);
  cluster.options.is_observer = true;
  Import(*cluster.Start(3).store(), outside / "db");
  CHECK(FailureOf([&] { Import(*cluster.node(3).store(), outside / "db"); }) ==
        Contains("not empty"));
  CHECK(Eventually([&] { return FilesOf(3).empty(); }));
  BackUp(*cluster.node(3).store(), outside / "back");
  cluster.Stop(1);
  for (const char* query : {"SELECT * FROM t ORDER BY k", "SELECT k, v FROM s ORDER BY v"}) {
    CHECK(Sql(2, query) == alone.Run(query));
    CHECK(TestDatabase(outside / "back").Run(query) == alone.Run(query));
  }

  CHECK(FailureOf([&] { Store::Open(cluster.DirectoryOf(1))->Begin(); }) ==
        Contains("belongs to a node of a cluster"));
  cluster.options.directory = outside / "db";
  CHECK(FailureOf([&] { ClusterNode::Start(cluster.options); }) == Contains("--import"));
  cluster.options.directory = cluster.DirectoryOf(2);
  CHECK(FailureOf([&] { ClusterNode::Start(cluster.options); }) ==
        Contains("another node is running"));
}

}  // namespace
}  // namespace stele
