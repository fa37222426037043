#pragma once

#include <memory>
#include <string>

#include "libexec/load/load.h"
#include "tests/support/process.h"
#include "tests/support/test_database.h"

// TPC-H at scale factor 0.01, for suites that define TPCH_SCHEMA and TPCH_DATA.
namespace stele {

inline void LoadTpch(const std::shared_ptr<Store>& store) {
  TestDatabase database(store);
  const std::string schema = ReadFile(TPCH_SCHEMA);
  for (size_t start = 0, end = 0; (end = schema.find(';', start)) != schema.npos; start = end + 1) {
    database.Run(schema.substr(start, end - start));
  }
  for (const std::string& table : database.Run("SHOW TABLES")) {
    LoadRequest request;
    request.table = TableName::Parse(table);
    request.inputs = {fmt::format(TPCH_DATA "/{}.csv", table)};
    LoadProgress progress;
    Load(*store, request, progress);
  }
}

inline std::string TpchQuery(int number) {
  const std::string sql = ReadFile(fmt::format(TPCH_DATA "/queries/q{:02}.sql", number));
  return sql.substr(0, sql.rfind(';'));
}

}  // namespace stele
