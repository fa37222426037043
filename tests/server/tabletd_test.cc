#include "tests/support/tabletd.h"

#include <doctest/doctest.h>

#include "tests/support/temp_directory.h"

namespace stele {
namespace {

TEST_CASE("the server and the tools share a directory, and SIGTERM ends it cleanly") {
  const TempDirectory folder;
  Tabletd server(folder / "db");
  CHECK(server.Sql("SHOW DATABASES") == "main\n");
  server.Sql("CREATE TABLE t (k INT, v TEXT) UNIQUE KEY (k); INSERT INTO t VALUES (1, 'a')");
  CHECK(Run({"tabletsql", "--db", folder / "db", "-e", "INSERT INTO t VALUES (2, NULL)"}).status ==
        0);
  CHECK(server.Sql("SELECT * FROM t ORDER BY k") == "1\ta\n2\tNULL\n");
  const ProcessResult ended = server.Stop();
  CHECK(ended.status == 0);
  CHECK(ended.err.starts_with("tabletd is ready on 127.0.0.1: MySQL port " + server.mysql_port()));
}

}  // namespace
}  // namespace stele
