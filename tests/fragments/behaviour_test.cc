#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "libexec/operators/batch_bytes.h"
#include "libstore/base/cancellation_scope.h"
#include "libstore/column/column_builder.h"
#include "tests/fragments/fake_cluster.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kWindowBytes = 8192;
constexpr const char* kShuffled =
    "SELECT count(*), sum(a.v) FROM sale a JOIN [shuffle] sale b ON a.v = b.v";
constexpr const char* kShuffledAnswer = "30000,450015000";

// Node 1 coordinates. `sale` and `line` are colocated.
struct Shop : FakeCluster {
  explicit Shop(size_t copies) : FakeCluster(kWindowBytes) {
    replicas = copies;
    const char* const colocated =
        "DISTRIBUTED BY HASH (k) BUCKETS 6 PROPERTIES ('colocate_with' = 'g')";
    Run(fmt::format("CREATE TABLE sale (k BIGINT, v BIGINT, s STRING) UNIQUE KEY (k) {}",
                    colocated));
    Run(fmt::format("CREATE TABLE line (k BIGINT, n BIGINT) DUPLICATE KEY (k) {}", colocated));
    Run("INSERT INTO sale SELECT n, n, md5(n) FROM generate_series(1, 30000) AS g(n)");
    Run("INSERT INTO line SELECT n, n % 100 FROM generate_series(1, 30000) AS g(n)");
    Run("SET distribute_queries = 'always'");
  }

  Lines Run(const std::string& sql) { return database.Run(sql); }

  // The lines of EXPLAIN ANALYZE that hold the text.
  Lines Analyzed(const std::string& sql, const std::string& text) {
    Lines lines = Run("EXPLAIN ANALYZE " + sql);
    std::erase_if(lines, [&](const std::string& line) { return line.find(text) == line.npos; });
    return lines;
  }

  // Over the lines that begin with `lead`, apart from their indentation.
  uint64_t Sum(const std::string& sql, const std::string& lead, const std::string& counter) {
    uint64_t sum = 0;
    for (const std::string& line : Analyzed(sql, ' ' + counter + '=')) {
      if (line.find(lead) != line.find_first_not_of(' ')) continue;
      sum += std::stoull(line.substr(line.find(' ' + counter + '=') + counter.size() + 2));
    }
    return sum;
  }

  TestDatabase database{store(1)};
};

class WatchingWriter final : public ResultWriter {
 public:
  explicit WatchingWriter(std::function<void(size_t rows)> watch) : watch_(std::move(watch)) {}
  void Begin(const std::vector<ResultColumn>& /*columns*/) override {}
  void Write(const Batch& batch) override { watch_(rows_ += batch.rows); }
  void End() override {}

 private:
  std::function<void(size_t)> watch_;
  size_t rows_ = 0;
};

void Watch(Shop& shop, const std::string& sql, std::function<void(size_t rows)> watch) {
  Session session(shop.store(1));
  WatchingWriter writer(std::move(watch));
  session.Run({"SET distribute_queries = 'always'"}, writer);
  session.Run({sql}, writer);
}

TEST_CASE("each strategy moves only the rows that it must") {
  Shop shop(1);
  const auto rows_sent = [&](const char* strategy) {
    shop.Run(fmt::format(
        "SET join_strategy = '{}', disabled_passes = 'runtime_filters,aggregate_eagerly'",
        strategy));
    const char* const sql = "SELECT sum(v + n) FROM sale JOIN line ON sale.k = line.k";
    CHECK(shop.Run(sql) == Lines{"451500000"});
    // Each of the two other nodes also sends its total.
    return shop.Sum(sql, "| backend", "RowsSent") - 2;
  };
  CHECK(rows_sent("colocate") == 0);
  CHECK(rows_sent("broadcast") == 60000);
  CHECK(rows_sent("shuffle") == doctest::Approx(40000).epsilon(0.05));
  // The routed side is in the right buckets already.
  CHECK(rows_sent("bucket_shuffle") == 0);
  CHECK(shop.Sum("SELECT sum(v + n) FROM sale JOIN line ON sale.k = line.k + 1", "| backend",
                 "RowsSent") == doctest::Approx(20000).epsilon(0.2));
  shop.replicas = 3;
  CHECK(rows_sent("replicated") == 0);
}

TEST_CASE("each node scans its own tablets, and sends states in place of rows") {
  Shop shop(1);
  const char* const sql = "SELECT n, avg(k), count(*) FROM line GROUP BY n";
  shop.Run("SET aggregate_phases = 'two'");
  CHECK(shop.Analyzed(sql, ": TabletsScanned=2 RawRowsRead=").size() == 6);
  CHECK(shop.Sum(sql, "On backend", "RawRowsRead") == 30000);
  CHECK(shop.Sum(sql, "| backend", "RowsSent") < 300);
  CHECK(shop.Sum(sql, "On backend", "BytesSent") > 0);
  CHECK(shop.Analyzed(sql, "on 3 nodes").size() == 1);
  shop.backends = {2, 3};
  CHECK(shop.Analyzed(sql, "On backend 1: TabletsScanned=0 ").size() == 1);
  CHECK(shop.Analyzed(sql, "on 2 nodes").size() == 1);
}

TEST_CASE("a shuffle's runtime filter has the keys of all nodes") {
  Shop shop(1);
  shop.Run("SET join_strategy = 'shuffle'");
  const char* const sql = "SELECT count(*) FROM sale JOIN line ON v = line.k + 1 WHERE n = 7";
  CHECK(shop.Run(sql) == Lines{"300"});
  CHECK(shop.Sum(sql, "| backend", "RuntimeFilterBytesSent") > 0);
  CHECK(shop.Sum(sql, "| backend", "RowsSent") < 1000);
}

TEST_CASE("little work stays on the coordinator, or goes to one node") {
  Shop shop(3);
  shop.Run("SET distribute_queries = DEFAULT");
  CHECK(shop.Run(kShuffled) == Lines{kShuffledAnswer});
  CHECK(shop.parts_run == 0);
  CHECK(shop.Analyzed(kShuffled, "Ran on the coordinator alone").size() == 1);
  shop.backends = {2, 3, 4};
  shop.replicas = 1;
  CHECK(shop.Run("SELECT v FROM sale WHERE k = 77") == Lines{"77"});
  CHECK(shop.parts_run == 1);
}

TEST_CASE("a transaction's own rows are read where they are, and writes read from all nodes") {
  Shop shop(1);
  shop.Run("CREATE TABLE copy AS SELECT * FROM sale");
  CHECK(shop.parts_run == 2);
  shop.Run("BEGIN");
  shop.Run("INSERT INTO copy VALUES (0, 0, '')");
  CHECK(shop.Run("SELECT count(*) FROM copy") == Lines{"30001"});
  CHECK(shop.parts_run == 2);
  shop.Run("COMMIT");
  shop.backends = {2, 3, 4};
  shop.Run(
      "CREATE MATERIALIZED VIEW m REFRESH MANUAL AS SELECT n, median(k) AS k FROM line GROUP BY n");
  shop.Run("REFRESH MATERIALIZED VIEW m COMPLETE");
  CHECK(shop.parts_run > 2);
  CHECK(shop.Run("SELECT k FROM m WHERE n = 1") == Lines{"14951"});
}

TEST_CASE("sorted streams are merged, and a LIMIT ends those below it") {
  Shop shop(1);
  for (const char* sql :
       {"SELECT s FROM sale ORDER BY nullif(v % 7, 3) DESC NULLS LAST, s",
        "SELECT k FROM sale ORDER BY s LIMIT 9000 OFFSET 5",
        "SELECT count(*) FROM (SELECT a.s FROM sale a JOIN [shuffle] sale b ON a.s = b.s LIMIT 3) "
        "x, line",
        ("SELECT count(*) FROM ((SELECT k FROM sale LIMIT 2) UNION ALL SELECT max(k) FROM line "
         "UNION ALL SELECT k FROM (SELECT max(k) AS k FROM sale UNION ALL SELECT min(k) FROM line "
         "LIMIT 1) y) x")}) {
    shop.Run("SET distribute_queries = 'never'");
    const Lines expected = shop.Run(sql);
    shop.Run("SET distribute_queries = 'always'");
    CHECK_MESSAGE(shop.Run(sql) == expected, sql);
    CHECK(shop.Analyzed(sql, "On backend").size() == 3);
  }
}

TEST_CASE("a read runs again when a node dies before its first row") {
  for (const size_t messages : {0, 1, 3, 10, 30}) {
    Shop shop(2);
    shop.AtMessage(messages, [&] { shop.Kill(3); });
    CHECK(shop.Run(kShuffled) == Lines{kShuffledAnswer});
    CHECK(shop.Analyzed(kShuffled, "Ran again after: the query lost backend 3").size() == 1);
  }
}

TEST_CASE("a read fails, naming the node, when that dies after its first row") {
  Shop shop(2);
  CHECK_THROWS_WITH_AS(Watch(shop, "SELECT * FROM sale", [&](size_t) { shop.Kill(2); }),
                       doctest::Contains("lost backend 2"), Error);
}

TEST_CASE("a damaged file is reported, and other replicas are read") {
  for (const NodeId node : {1, 2}) {
    Shop shop(2);
    // Planning reads statistics from segments, which the node then keeps open.
    shop.Run("EXPLAIN SELECT count(*) FROM line");
    shop.Damage(node);
    CHECK(shop.Run("SELECT count(*) FROM line") == Lines{"30000"});
    CHECK(shop.damage_reports(node) == 1);
  }
}

TEST_CASE("another node's error reaches the client as it is, and is not retried") {
  Shop shop(1);
  shop.backends = {2, 3, 4};
  CHECK_THROWS_WITH_AS(shop.Run("SELECT max(v * 9223372036854775807) FROM sale"),
                       doctest::Contains("overflow"), Error);
  CHECK(shop.parts_run <= 3);
}

TEST_CASE("senders wait for a slow client, and stop when it goes") {
  Shop shop(1);
  shop.backends = {2, 3, 4};
  // Far more than anyone would wait for.
  const char* const sql = "SELECT a.s, b.n, c.n FROM sale a, line b, line c";
  size_t most_ahead = 0;
  const auto watch = [&](size_t rows) {
    constexpr size_t kMostRowBytes = 48;
    most_ahead = std::max(
        most_ahead, shop.bytes_sent - std::min<size_t>(shop.bytes_sent, rows * kMostRowBytes));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (rows > 200'000) Fail(ErrorCode::kIo, "the client has gone");
  };
  CHECK_THROWS_WITH_AS(Watch(shop, sql, watch), doctest::Contains("the client has gone"), Error);
  shop.AwaitQuiet();
  CHECK(most_ahead < 2'000'000);
}

TEST_CASE("cancelling a query stops its fragments on every node") {
  Shop shop(1);
  shop.backends = {2, 3, 4};
  Cancellation kill;
  shop.AtMessage(20, [&] { kill.Request("killed"); });
  const CancellationScope scope(&kill);
  // This would take hours.
  CHECK_THROWS_WITH_AS(
      shop.Run("SELECT max(a.v + b.n + c.k) FROM sale a, line b, line c WHERE a.v + b.n <> c.k"),
      doctest::Contains("killed"), Error);
  shop.AwaitQuiet();
}

TEST_CASE("a batch that is cut short or altered is refused, or read within its bounds") {
  ColumnBuilder texts(Physical::kString);
  for (const char* text : {"a", "more than twelve bytes"}) texts.Append(Value::Text(text));
  Column codes = Column::AllocateCodes(std::make_shared<Column>(texts.Finish()), 6);
  for (uint32_t row = 0; row < 6; ++row) codes.mutable_codes()[row] = row % 2;
  codes.AllocateNulls()[2] = 1;
  const Batch rows{
      {codes, codes.Flatten(), Column::Repeat(Physical::kInt128, Value::Integer(-5), 6),
       Column::Repeat(Physical::kDouble, Value::Real(0.5), 6)},
      6};
  ByteWriter out;
  WriteBatch(rows, out);
  const std::string bytes(TextOf(out));
  const auto read = [](std::string_view some) {
    WireReader in(some);
    const Batch batch = ReadBatch(in);
    std::vector<Value> values;
    for (const Column& column : batch.columns) {
      for (size_t row = 0; row < batch.rows; ++row) values.push_back(column.ValueAt(row));
    }
    return values;
  };
  const std::vector<Value> values = read(bytes);
  for (size_t i = 0; i < 24; ++i) CHECK(values.at(i) == rows.columns[i / 6].ValueAt(i % 6));
  for (size_t at = 0; at < bytes.size(); ++at) {
    CHECK_THROWS_AS(read(bytes.substr(0, at)), Error);
    std::string altered = bytes;
    altered[at] = '\x7f';
    try {
      read(altered);
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::kIo);
    }
  }
}

}  // namespace
}  // namespace stele
