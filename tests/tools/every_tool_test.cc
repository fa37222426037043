#include <csignal>

#include "tests/tools/sandbox.h"

namespace stele {
namespace {

TEST_CASE_FIXTURE(Sandbox, "every tool has help, a version and the shared options") {
  for (const std::string tool :
       {"tabletsql", "loadtool", "tabletctl", "explain", "mvrefresh", "tabletd"}) {
    CAPTURE(tool);
    CHECK(Contains(Output({tool, "--help"}), "Examples:\n  "));
    CHECK(Output({tool, "--version"}).starts_with(tool + " (Stele) "));
    CheckFails(Tool({tool, "--thread", "2"}), 2, "did you mean '--threads'?");
    CheckFails(Tool({tool, "--threads"}), 2, "--threads");
    CHECK(Contains(Tool({tool, "--nope", "--json"}).out, R"("error":{"code":"usage",)"));
  }
}

TEST_CASE_FIXTURE(Sandbox, "counts, sizes and durations are checked") {
  const auto run = [&](const char* option, const char* value) {
    return Tool({"tabletsql", option, value, "-e", "SELECT 1"});
  };
  for (const char* size : {"512M", "1.5g", "4GiB", "2000000"})
    CHECK(run("--memory-limit", size).status == 0);
  for (const char* size : {"", "G", "-1G", "4X", "512", "nan", "99999999T"}) {
    CheckFails(run("--memory-limit", size), 2, "like 512M");
  }
  for (const char* time : {"0", "200ms", "0.5s", "7d"})
    CHECK(run("--lock-timeout", time).status == 0);
  for (const char* time : {"5", "s", "1w", "infs"})
    CheckFails(run("--lock-timeout", time), 2, "like 200ms");
  for (const char* count : {"0", "-1", "2x", "1025"})
    CheckFails(run("--threads", count), 2, "1 to 1024");
}

TEST_CASE_FIXTURE(Sandbox, "an option takes one value, and two dashes end the options") {
  WriteFile(directory / "a.sql", "SELECT NULL, 1");
  WriteFile(directory / "--b.sql", "SELECT 2");
  CHECK(Shell("tabletsql --no-header --null= a.sql -e 'SELECT 3' a.sql -- --b.sql").out ==
        ",1\n3\n,1\n2\n");
  CHECK(Shell("tabletsql --no-header --null --timer a.sql").out == "--timer,1\n");
  CHECK(Shell("tabletsql --no-header -e '-- note\nSELECT 4'").out == "4\n");
  CheckFails(Shell("tabletsql --null a --null b a.sql"), 2, "--null is given twice");
  CheckFails(Shell("tabletsql --timer=no a.sql"), 2, "timer");
}

TEST_CASE_FIXTURE(Sandbox, "the database comes from --db, else STELE_DB, else ./stele.db") {
  CHECK(Shell(R"(tabletsql -e 'CREATE DATABASE a' --db given
                 tabletsql -e 'CREATE DATABASE a'
                 STELE_DB= tabletsql -e 'CREATE DATABASE a'
                 ls)")
            .out == "db\ngiven\nstele.db\n");
}

TEST_CASE_FIXTURE(Sandbox, "reading reports a missing database and never creates it") {
  CheckFails(Tool({"tabletctl", "tables"}), 1, directory / "db");
  CheckFails(Tool({"tabletsql", "-e", "SHOW TABLES"}), 1, directory / "db");
  CHECK(Sql("SELECT 1; DROP TABLE IF EXISTS t") == "1\n");
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE_FIXTURE(Sandbox, "a signal ends a tool that waits for input, and commits nothing") {
  Sql("CREATE TABLE t (k INT)");
  for (const int signal : {SIGINT, SIGTERM}) {
    Process sql(Command({"tabletsql"}));
    Process load(Command({"loadtool", "t"}));
    sql.Write("INSERT INTO t VALUES (1)");
    load.Write("2\n3\n");
    for (Process* process : {&sql, &load}) {
      process->WaitUntilInputIsRead();
      process->Signal(signal);
      CheckFails(process->Wait(false), 128 + signal, "cancelled");
    }
  }
  CHECK(Sql("SELECT count(*) FROM t") == "0\n");
}

TEST_CASE_FIXTURE(Sandbox, "trouble with the output is reported, except a closed pipe") {
  CreateNumbers();
  const ProcessResult piped = Shell("tabletsql -e 'SELECT n FROM numbers' | head -1");
  CHECK(piped.out == "n\n");
  CHECK(piped.err.empty());
  CheckFails(Shell("tabletsql -e 'SELECT 1' >/dev/full"), 1, "No space left on device");
  CheckFails(Shell("tabletctl tables --json >&-"), 1, "cannot write standard output");
  CheckFails(Shell("ulimit -f 16; tabletsql -e 'SELECT n FROM numbers' -o n.csv"), 1,
             "File too large");
  CHECK(Shell("ls -A").out == "db\n");
}

TEST_CASE_FIXTURE(Sandbox, "a file cut short while it is mapped is an I/O error") {
  CreateNumbers();
  // The full pipe holds the query part-way through the file.
  CheckFails(
      Shell(
          R"sh(file=$(tabletctl rowsets "$(tabletctl tablets --format csv | tail -1 | cut -d, -f2)" --format csv | tail -1 | cut -d, -f9)
    tabletsql --threads 1 -e 'SELECT n, n, n, n FROM numbers' | { read -r; : >"$file"; cat >/dev/null; }
    exit "${PIPESTATUS[0]}")sh"),
      1, "cut short while in use");
}

}  // namespace
}  // namespace stele
