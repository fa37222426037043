#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>

#include "libexec/optimizer/optimizer.h"
#include "tests/optimizer/query_model.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

constexpr size_t kQueriesPerSeed = 100;

std::string Joined(const std::vector<std::string>& parts, const char* separator) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : separator) + part;
  return text;
}

std::string SortedRows(TestDatabase& database, const std::string& sql) {
  try {
    std::vector<std::string> rows = database.Run(sql);
    std::sort(rows.begin(), rows.end());
    return Joined(rows, " ");
  } catch (const Error& error) {
    return error.what();
  }
}

// STELE_TEST_SEEDS sets how many seeds are tried, for a longer search.
TEST_CASE("random queries give what nested loops give, whichever passes run") {
  const char* seeds = std::getenv("STELE_TEST_SEEDS");
  const std::vector<std::string> passes = OptionalPassNames();
  for (uint64_t seed = 0; seed < (seeds != nullptr ? std::stoull(seeds) : 4); ++seed) {
    CAPTURE(seed);
    const ModelWorkload workload = MakeModelWorkload(seed, kQueriesPerSeed);
    TestDatabase database;
    for (const std::string& statement : workload.setup) database.Run(statement);
    size_t next_pass = seed;
    for (const ModelQuery& query : workload.queries) {
      CAPTURE(query.sql);
      for (const std::string& disabled :
           {std::string(), passes[next_pass++ % passes.size()], Joined(passes, ",")}) {
        CAPTURE(disabled);
        database.Run("SET disabled_passes = '" + disabled + "'");
        const std::string rows = SortedRows(database, query.sql);
        CHECK(rows == Joined(query.rows, " "));
      }
    }
  }
}

}  // namespace
}  // namespace stele
