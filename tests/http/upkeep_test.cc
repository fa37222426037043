#include <doctest/doctest.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>

#include "libexec/server/server.h"
#include "libstore/compaction/compactor.h"
#include "tests/http/http_server.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

bool Eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 3000 && !holds(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return holds();
}

// A server in this process, on a node whose part in its cluster the test decides.
struct Node {
  Node() {
    db.Run(
        "CREATE TABLE t (k INT NOT NULL) PRIMARY KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 "
        "PROPERTIES ('disable_auto_compaction' = 'true')");
    ClusterHooks hooks;
    hooks.compacts = [this](const CompactionTask&) {
      ++offers;
      if (is_failing) Fail(ErrorCode::kIo, "the cluster is out of reach");
      return compacts.load();
    };
    hooks.leadership = [this]() -> std::shared_ptr<const void> {
      ++elections;
      if (is_failing) Fail(ErrorCode::kIo, "the cluster is out of reach");
      return leads ? term : nullptr;
    };
    hooks.trouble = [this] { return is_failing ? "no quorum" : ""; };
    ServerOptions options;
    options.mysql_port = options.http_port = 0;
    server.emplace(store, options, hooks);
  }

  uint64_t Rowsets() const { return store->Read()->GetTable({"main", "t"})->Layout().rowsets; }

  TempDirectory directory;
  std::shared_ptr<Store> store = Store::Open(directory / "db");
  TestDatabase db{store};
  std::shared_ptr<const void> term = std::make_shared<int>();
  std::atomic<int> offers{0};
  std::atomic<int> elections{0};
  std::atomic<bool> is_failing{false};
  std::atomic<bool> compacts{false};
  std::atomic<bool> leads{false};
  std::optional<Server> server;
};

TEST_CASE_FIXTURE(Node, "a server compacts the tablets that are its own, and outlives failures") {
  for (int k = 0; k < 6; ++k) db.Run(fmt::format("INSERT INTO t VALUES ({})", k));
  db.Run("ALTER TABLE t SET ('disable_auto_compaction' = 'false')");
  REQUIRE(Eventually([&] { return offers >= 1; }));
  is_failing = true;
  const int offered = offers;
  db.Run("INSERT INTO t VALUES (6)");
  REQUIRE(Eventually([&] { return offers > offered; }));
  CHECK(Rowsets() == 7);
  const auto health =
      HttpServer::Curl({fmt::format("http://127.0.0.1:{}/health", server->http_port())});
  CHECK(health.status == 503);
  CHECK(Has(health.body, "no quorum"));

  compacts = true;
  is_failing = false;
  CHECK(Eventually([&] {
    const std::filesystem::directory_iterator files(directory / "db/data");
    return Rowsets() == 1 && std::distance(begin(files), end(files)) == 1;
  }));
}

TEST_CASE_FIXTURE(Node, "a damaged tablet does not keep the others from being compacted") {
  db.Run("CREATE TABLE u (k INT) DISTRIBUTED BY HASH (k) BUCKETS 4");
  for (int i = 0; i < 8; ++i) db.Run("INSERT INTO u SELECT number FROM numbers('number' = '99')");
  const auto file = std::filesystem::directory_iterator(directory / "db/data")->path();
  std::fstream(file, std::ios::in | std::ios::out).seekp(16) << std::string(64, 'x');
  compacts = true;
  CHECK(Eventually([&] {
    return store->Read()->GetTable({"main", "u"})->Layout().rowsets == 8 + 3;
  }));
}

TEST_CASE_FIXTURE(Node, "a server refreshes views only while it leads") {
  db.Run("CREATE MATERIALIZED VIEW v REFRESH COMPLETE ON COMMIT AS SELECT count(*) AS n FROM t");
  db.Run("INSERT INTO t VALUES (1)");
  const int asked = elections;
  REQUIRE(Eventually([&] { return elections > asked + 3; }));
  CHECK(db.Run("SELECT n FROM v") == Words{"0"});
  leads = true;
  CHECK(Eventually([&] { return db.Run("SELECT n FROM v") == Words{"1"}; }));
  leads = false;
  CHECK(Eventually([&] { return term.use_count() == 1; }));
}

}  // namespace
}  // namespace stele
