#include <doctest/doctest.h>

#include "tests/tools/sandbox.h"

namespace stele {
namespace {

struct Days : Sandbox {
  Days() {
    Sql("CREATE TABLE t (day INT, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (NULL, 3);"
        "CREATE TABLE q (day INT, v INT) UNIQUE KEY (day)"
        " PROPERTIES ('function_column.sequence_col' = 'v'); INSERT INTO q VALUES (1, 9), (2, 9)");
  }
  std::string Values(const std::string& table = "t") const {
    return Sql("SELECT v FROM " + table + " ORDER BY v");
  }
};

TEST_CASE_FIXTURE(Days, "input that ends before COMMIT rolls back, and fails") {
  CheckFails(Tool({"tabletsql"}, "SELECT 1;\nBEGIN;\nDELETE FROM t;\nSELECT * FROM t;"), 1,
             ":2: the input ended before this transaction's COMMIT");
  CheckFails(Tool({"tabletsql", "--keep-going"}, "BEGIN; DELETE FROM t; oops; TRUNCATE t; COMMIT"),
             1, "nothing was committed");
  CHECK(Values() == "1\n2\n3\n");
  Output({"tabletsql", "-e", "BEGIN", "-e", "DELETE FROM t WHERE v > 1", "-e", "COMMIT"});
  CHECK(Values() == "1\n");
}

TEST_CASE_FIXTURE(Days, "--overwrite replaces the table, but not with nothing or with bad input") {
  CheckFails(Tool({"loadtool", "t", "--overwrite"}, "day,v\n"), 1, "--allow-empty");
  CheckFails(Tool({"loadtool", "t", "--overwrite"}, "7,7\n8,x\n"), 1, "'x'");
  CheckFails(Tool({"loadtool", "t", "--allow-empty"}, ""), 2, "goes only with");
  CheckFails(Tool({"loadtool", "t", "--overwrite", "--overwrite-where", "true"}, ""), 2,
             "not both");
  Output({"loadtool", "t", "--overwrite", "--dry-run"}, "7,7\n");
  CHECK(Values() == "1\n2\n3\n");
  Output({"loadtool", "t", "--overwrite"}, "7,7\n");
  CHECK(Values() == "7\n");
  Output({"loadtool", "t", "--overwrite", "--allow-empty"}, "");
  CHECK(Values() == "");
}

TEST_CASE_FIXTURE(Days, "--overwrite-where replaces the rows that meet it, as the input must") {
  const auto load = [&](const std::string& condition, const std::string& rows) {
    return Tool({"loadtool", "t", "--overwrite-where", condition}, rows);
  };
  CheckFails(load("day = 2", "2,7\n3,8\n"), 1, "an input row with day = '3' does not meet");
  CheckFails(load("day = 2", "\\N,8\n"), 1, "day = NULL");
  CheckFails(load("day = 2", ""), 1, "--allow-empty");
  CheckFails(load("dya = 2", "2,7\n"), 1, "--overwrite-where:1:1: unknown column 'dya'");
  CheckFails(load("day = 2 3", "2,7\n"), 1, "the end of the condition");
  CheckFails(load("day IN (SELECT 2)", "2,7\n"), 1, "subquery");
  CheckFails(load("rand() < 2", "2,7\n"), 1, "the same answer");
  CHECK(Values() == "1\n2\n3\n");
  CHECK(load("day >= 2", "2,7\n3,8\n").status == 0);
  CHECK(Values() == "1\n3\n7\n8\n");
  Output({"loadtool", "t", "--overwrite-where", "day IS NULL OR v = 8", "--allow-empty"}, "");
  CHECK(Values() == "1\n7\n");

  // The rows that are replaced take their sequences with them.
  Output({"loadtool", "q", "--overwrite-where", "day = 1"}, "1,4\n");
  CHECK(Values("q") == "4\n9\n");
}

}  // namespace
}  // namespace stele
