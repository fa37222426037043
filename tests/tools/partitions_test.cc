#include <nlohmann/json.hpp>

#include "tests/tools/sandbox.h"

namespace stele {
namespace {

using Json = nlohmann::json;

TEST_CASE_FIXTURE(Sandbox, "the schema of a partitioned table recreates its partitions") {
  for (const std::string clause : {
           R"(PARTITION BY RANGE (n, d) (PARTITION `a b` VALUES LESS THAN (1) BUCKETS 3,
              PARTITION c VALUES LESS THAN (1, MAXVALUE), PARTITION z VALUES LESS THAN MAXVALUE))",
           "PARTITION BY LIST (s) (PARTITION p VALUES IN ('it''s\\\\', NULL))",
           "AUTO PARTITION BY RANGE (date_trunc(d, 'week')) ()",
           "AUTO PARTITION BY LIST (s, n) ()",
           "PARTITION BY date_trunc('year', d)",
           "PARTITION BY time_slice(d, INTERVAL 5 MINUTE)",
           "PARTITION BY s",
       }) {
    CAPTURE(clause);
    Sql("CREATE TABLE t (n INT, d DATETIME, s STRING) " + clause +
        "; INSERT INTO t VALUES (1, '9999-12-31 23:59:59', 'it''s\\\\'), (NULL, NULL, NULL)");
    const std::string schema = Output({"tabletctl", "schema", "t"});
    CHECK(Contains(schema, " VALUES "));
    Sql("DROP TABLE t; " + schema);
    CHECK(Output({"tabletctl", "schema", "t"}) == schema);
    Sql("DROP TABLE t");
  }
}

TEST_CASE_FIXTURE(Sandbox, "the tools load, list and expire partitions") {
  Sql("CREATE TABLE t (d DATE, n INT) PARTITION BY RANGE (d) ("
      "START ('2001-01-01') END ('2004-01-01') EVERY (INTERVAL 1 YEAR));"
      "ALTER TABLE t ADD TEMPORARY PARTITION spare VALUES LESS THAN MAXVALUE");
  CheckFails(Tool({"loadtool", "t"}, "2001-05-05,1\n2004-01-01,2\n"), 1, "d = '2004-01-01'");
  Output({"loadtool", "t"}, "2001-05-05,1\n2003-01-01,2\n2003-12-31,3\n");
  Sql("ALTER TABLE t MODIFY PARTITION p2003 BUCKETS 3");

  const Json listed = Json::parse(Output({"tabletctl", "--json", "partitions", "t"}));
  REQUIRE(listed.size() == 4);
  CHECK(listed[2]["partition"] == "p2003");
  CHECK(listed[2]["values"] == "[('2003-01-01'), ('2004-01-01'))");
  CHECK(listed[2]["rows_live"] == 2);
  CHECK(listed[2]["buckets"] == 3);
  CHECK(listed[3]["temporary"] == true);
  const Json shown =
      Json::parse(Output({"tabletsql", "--format", "json"}, "SHOW PARTITIONS FROM t"));
  REQUIRE(shown.size() == 3);
  CHECK(shown[2]["Range"] == listed[2]["values"]);

  Sql("ALTER TABLE t SET ('partition.retention_count' = '1')");
  Output({"compactd", "--once"});
  CHECK(Sql("SELECT sum(n) FROM t") == "5\n");
}

}  // namespace
}  // namespace stele
