#include <csignal>
#include <thread>

#include "tests/tools/sandbox.h"

namespace stele {
namespace {

// One tablet with three rowsets, in which two of four rows are dead.
struct Churned : Sandbox {
  Churned() {
    Sql(R"(CREATE TABLE `a<b>"` (k INT, v TEXT) UNIQUE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1;
           INSERT INTO `a<b>"` VALUES (1, 'one'), (2, 'two');
           INSERT INTO `a<b>"` VALUES (1, 'uno'); INSERT INTO `a<b>"` VALUES (2, 'dos'))");
  }

  std::string Rows() const { return Sql("SELECT * FROM `a<b>\"` ORDER BY k"); }
  int CheckStatus() const {
    return Tool({"tabletctl", "check", "--max-score", "1", "--max-dead-ratio", "0"}).status;
  }
};

TEST_CASE_FIXTURE(Churned, "a dry run says what and why, and a real one does it") {
  CHECK(Contains(Output({"compactd", "--dry-run"}), "score 3: base merge of versions 2-4"));
  CHECK(Contains(Output({"compactd", "--dry-run", "--json"}),
                 R"("reason":"50% of the rows are dead")"));
  CHECK(CheckStatus() == 3);
  CHECK(Contains(Output({"compactd", "--once", "--json", "--max-rate", "1M"}),
                 R"("rows_dropped":2)"));
  CHECK(CheckStatus() == 0);
  CHECK(Rows() == "1,uno\n2,dos\n");
  CHECK(Output({"compactd", "--full", "--json"}) == "[]\n");
  CheckFails(Tool({"compactd", "--once", "a<b>"}), 1, "did you mean");
}

TEST_CASE_FIXTURE(Churned,
                  "a running compactd merges, keeps its metrics, and ends cleanly on SIGTERM") {
  const std::string metrics = directory / "metrics.prom";
  Process compactd(Command({"compactd", "--interval", "20ms", "--metrics-file", metrics}));
  while (!std::filesystem::exists(metrics) ||
         !Contains(ReadFile(metrics), "stele_compactions_total{kind=\"base\"} 1\n")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  compactd.Signal(SIGTERM);
  CHECK(compactd.Wait().status == 0);
  CHECK(CheckStatus() == 0);
}

TEST_CASE_FIXTURE(Churned, "stats counts dead rows until they are compacted away") {
  const auto stats = [&] { return Output({"tabletctl", "stats", "a<b>\"", "--format", "csv"}); };
  CHECK(Contains(stats(), "v,STRING,2,4,0,4,dos,uno\n"));
  Output({"compactd", "--full"});
  CHECK(Contains(stats(), "v,STRING,2,2,0,2,dos,uno\n"));
}

TEST_CASE_FIXTURE(Churned, "names in the report stay text") {
  const std::string page = Output({"tabletctl", "report", "-o", "-"});
  CHECK(Contains(page, "a&#60;b&#62;&#34;"));
  CHECK_FALSE(Contains(page, "a<b>"));
  CHECK(Contains(page, "versions 2-2: 0 live rows, 2 dead"));
  CheckFails(Tool({"tabletctl", "report"}), 2, "-o");
}

TEST_CASE_FIXTURE(Sandbox, "a dry run fails where the load would, and leaves no file") {
  Sql(R"(CREATE TABLE t (k INT, v TINYINT SUM) AGGREGATE KEY (k)
           PARTITION BY RANGE (k) (PARTITION p VALUES LESS THAN (10)))");
  CheckFails(Tool({"loadtool", "t", "--dry-run"}, "1,1\n50,1\n"), 1, "no partition");
  CheckFails(Tool({"loadtool", "t", "--dry-run"}, "1,100\n1,100\n"), 1, "does not fit TINYINT");
  Output({"loadtool", "t", "--dry-run"}, "1,100\n");
  CHECK(std::filesystem::is_empty(directory / "db/data"));
}

TEST_CASE_FIXTURE(Sandbox, "sets that tabletsql prints load back") {
  Sql(R"(CREATE TABLE a (k INT, b BITMAP, h HLL); CREATE TABLE b (k INT, b BITMAP, h HLL);
         INSERT INTO a VALUES (1, bitmap_from_string('1,5'), hll_hash('x')), (2, bitmap_empty(), hll_empty()))");
  Output({"loadtool", "b"}, Output({"tabletsql", "-e", "SELECT * FROM a"}));
  CHECK(Sql("SELECT b, hll_cardinality(h) FROM b ORDER BY k") == "\"{1,5}\",1\n{},0\n");
  CheckFails(Tool({"loadtool", "b"}, "k,b,h\n3,{x},hll:\n"), 1, "{1,2,3}");
  CheckFails(Tool({"loadtool", "b"}, "k,b,h\n3,{},hll:02\n"), 1, "not a valid HLL");
}

}  // namespace
}  // namespace stele
