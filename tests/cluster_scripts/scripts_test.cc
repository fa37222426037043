// The SQL scripts and TPC-H on three nodes, with a real etcd and gRPC between them.
#include <doctest/doctest.h>

#include <filesystem>

#include "libstore/base/names.h"
#include "tests/sql/slt_script.h"
#include "tests/support/test_cluster.h"
#include "tests/support/tpch_database.h"

namespace stele {
namespace {

// The scripts' plans are those for one node, which have no exchanges.
bool ChooseDistribution(Session& session, const SltRecord& record, size_t runs) {
  const bool shows_plan =
      record.kind == SltRecord::Kind::kQuery && record.sql.starts_with("EXPLAIN");
  try {
    RunQuietly(session, shows_plan ? "SET distribute_queries = 'never'"
                                   : "SET distribute_queries = 'always'");
  } catch (const Error&) {
    if (!session.in_transaction()) throw;  // One that was aborted refuses SET.
  }
  return runs == 0;
}

TEST_CASE("the SQL scripts pass on three nodes") {
  const TestEtcd etcd;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SQL_SCRIPTS)) {
    if (entry.path().extension() != ".slt") continue;
    TestCluster cluster(etcd, 3);
    // An observer reads and writes every file through the network.
    cluster.options.is_observer = entry.path().filename().string().size() % 2 == 0;
    ClusterNode& node = cluster.options.is_observer ? cluster.Start(4) : cluster.node(3);
    CHECK(RunSltFile(entry.path(), node.store(), {.prepare = ChooseDistribution}));
  }
}

TEST_CASE("TPC-H gives one directory's answers on three nodes, and on two of them" *
          doctest::skip(!std::filesystem::exists(TPCH_DATA))) {
  const TestEtcd etcd;
  TestCluster cluster(etcd, 3);
  const TempDirectory directory;
  const std::shared_ptr<Store> store = Store::Open(directory / "db");
  LoadTpch(store);
  LoadTpch(cluster.node(3).store());
  TestDatabase alone(store);
  TestDatabase together(cluster.node(3).store());
  together.Run("SET distribute_queries = 'always'");
  for (int query = 1; query <= 22; ++query) {
    CAPTURE(query);
    CHECK(together.Run(TpchQuery(query)) == alone.Run(TpchQuery(query)));
  }
  cluster.Stop(1);
  for (int query = 1; query <= 22; ++query) {
    CAPTURE(query);
    CHECK(together.Run(TpchQuery(query)) == alone.Run(TpchQuery(query)));
  }
}

}  // namespace
}  // namespace stele
