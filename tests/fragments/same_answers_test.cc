#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "libexec/operators/spill/memory_share.h"
#include "libstore/base/names.h"
#include "tests/fragments/fake_cluster.h"
#include "tests/sql/slt_script.h"
#include "tests/support/tpch_database.h"

namespace stele {
namespace {

// Node 1 coordinates.
struct Variation {
  std::vector<NodeId> backends;
  size_t replicas;
  const char* distribution;
  const char* strategy;
  const char* phases;

  std::string Apply(FakeCluster& cluster) const {
    cluster.backends = backends;
    cluster.replicas = replicas;
    return fmt::format(
        "SET distribute_queries = '{}', join_strategy = '{}', aggregate_phases = '{}'",
        distribution, strategy, phases);
  }
};

std::vector<Variation> Variations() {
  std::vector<Variation> all;
  for (const size_t replicas : {1, 3}) {
    all.push_back({{1, 2, 3}, replicas, "always", "auto", "auto"});
    all.push_back({{2, 3, 4}, replicas, "auto", "auto", "auto"});
    all.push_back({{1, 2, 3}, replicas, "always", "broadcast", "two"});
    all.push_back({{1, 2, 3}, replicas, "always", "shuffle", replicas == 1 ? "one" : "two"});
    all.push_back({{2, 3, 4}, replicas, "always", "bucket_shuffle", "one"});
    all.push_back({{1, 2, 3}, replicas, "always", "colocate", "by_bucket"});
  }
  all.push_back({{1, 2, 3}, 3, "always", "replicated", "auto"});
  all.push_back({{1, 2, 3}, 1, "auto", "shuffle", "auto"});
  return all;
}

// Runs each query in so many variations, and each other statement in one.
bool RunScript(const std::string& path, size_t query_runs) {
  FakeCluster cluster(/*window_bytes=*/1024);
  const std::vector<Variation> variations = Variations();
  const auto prepare = [&](Session& session, const SltRecord& record, size_t runs) {
    const std::string sql = ToUpper(record.sql);
    const bool repeats =
        record.kind == SltRecord::Kind::kQuery &&
        (sql.starts_with("SELECT") || sql.starts_with("WITH") || sql.starts_with("("));
    if (runs == (repeats ? query_runs : 1)) return false;
    Variation variation = variations[(record.line + 5 * runs) % variations.size()];
    // What these show is of one node, and of the settings.
    if (sql.starts_with("EXPLAIN")) variation = {{1}, 1, "never", "auto", "auto"};
    if (sql.starts_with("SHOW")) variation = {{1}, 1, "auto", "auto", "auto"};
    try {
      RunQuietly(session, variation.Apply(cluster));
    } catch (const Error&) {
      if (!session.in_transaction()) throw;  // One that was aborted refuses SET.
    }
    return true;
  };
  return RunSltFile(path, cluster.store(1), {.prepare = prepare});
}

void RunScripts(size_t query_runs) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SQL_SCRIPTS)) {
    if (entry.path().extension() == ".slt") CHECK(RunScript(entry.path(), query_runs));
  }
}

TEST_CASE("the SQL scripts give the same answers on several nodes") { RunScripts(2); }

// Slow, so it runs only with --no-skip.
TEST_CASE("the SQL scripts give the same answers in every variation" * doctest::skip()) {
  RunScripts(Variations().size());
}

TEST_CASE("TPC-H gives the same answers on several nodes" *
          doctest::skip(!std::filesystem::exists(TPCH_DATA))) {
  FakeCluster cluster(/*window_bytes=*/4096);
  TestDatabase database(cluster.store(1));
  LoadTpch(cluster.store(1));
  for (int query = 1; query <= 22; ++query) {
    const std::string sql = TpchQuery(query);
    database.Run("SET distribute_queries = 'never'");
    const std::vector<std::string> expected = database.Run(sql);
    for (const Variation& variation : Variations()) {
      const std::string settings = variation.Apply(cluster);
      INFO(fmt::format("query {} with {} replicas after {}", query, variation.replicas, settings));
      database.Run(settings);
      const size_t calls = cluster.parts_run;
      CHECK(database.Run(sql) == expected);
      CHECK(cluster.parts_run > calls);
    }
    database.Run(Variations()[query % Variations().size()].Apply(cluster));
    CapMemoryShares(16 << 10);
    CHECK_MESSAGE(database.Run(sql) == expected, "query ", query, " while it spills");
    CapMemoryShares();
  }
}

}  // namespace
}  // namespace stele
