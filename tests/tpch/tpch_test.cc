#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

namespace stele {
namespace {

// The fields after the header, without quotes, and "\n" after each row.
std::vector<std::string> Fields(const std::string& csv) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char c : csv.substr(csv.find('\n') + 1)) {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || (c != ',' && c != '\n')) {
      fields.back() += c;
    } else {
      if (c == '\n') fields.emplace_back("\n");
      fields.emplace_back();
    }
  }
  return fields;
}

// The expected averages and quotients are floating-point, and Stele's have four places or more.
bool Agree(const std::string& actual, const std::string& expected) {
  char* actual_end = nullptr;
  char* expected_end = nullptr;
  const long double difference =
      std::strtold(actual.c_str(), &actual_end) - std::strtold(expected.c_str(), &expected_end);
  const bool are_numbers =
      !actual.empty() && !expected.empty() && *actual_end == 0 && *expected_end == 0;
  return actual == expected || (are_numbers && std::fabs(difference) < 1e-4);
}

TEST_CASE("all 22 TPC-H queries give DuckDB's answers at scale factor 0.01") {
  const TempDirectory directory;
  const std::string db = directory / "db";
  const ProcessResult created = Run({"tabletsql", "--db", db, TPCH_SCHEMA});
  REQUIRE_MESSAGE(created.status == 0, created.err);
  for (const char* table :
       {"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}) {
    const ProcessResult loaded =
        Run({"loadtool", "--db", db, table, fmt::format(TPCH_DATA "/{}.csv", table)});
    REQUIRE_MESSAGE(loaded.status == 0, loaded.err);
  }

  for (const char* threads : {"1", "4"}) {
    for (int query = 1; query <= 22; ++query) {
      const std::string stem = fmt::format(TPCH_DATA "/queries/q{:02}", query);
      const ProcessResult result =
          Run({"tabletsql", "--db", db, "--threads", threads, stem + ".sql"});
      const std::vector<std::string> actual = Fields(result.out);
      const std::vector<std::string> expected = Fields(ReadFile(stem + ".expected.csv"));
      INFO(fmt::format("query {} on {} threads\n{}{}", query, threads, result.err,
                       result.out.substr(0, 1000)));
      CHECK(result.status == 0);
      CHECK(std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), Agree));
    }
  }
}

}  // namespace
}  // namespace stele
