#include <doctest/doctest.h>
#include <zstd.h>

#include <csignal>
#include <list>

#include "tests/support/process.h"
#include "tests/support/temp_directory.h"

namespace stele {
namespace {

using Arguments = std::vector<std::string>;

bool Has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return true;
  MESSAGE("got: " << text);
  return false;
}

// Rows for table `log`, with ids from 0.
std::string ManyRows(int count) {
  std::string rows;
  for (int id = 0; id < count; ++id) rows += std::to_string(id) + ",a note of some length\n";
  return rows;
}

class Fixture {
 protected:
  Fixture() {
    Sql("CREATE TABLE orders (id BIGINT NOT NULL, state VARCHAR(8) DEFAULT 'new', total "
        "DECIMAL(7,2))"
        " UNIQUE KEY (id) DISTRIBUTED BY HASH (id) BUCKETS 2;"
        "CREATE TABLE log (id INT, note STRING)");
  }

  Arguments Command(std::string tool, Arguments arguments) const {
    arguments.insert(arguments.begin(), {std::move(tool), "--db", directory_ / "db"});
    return arguments;
  }
  ProcessResult Load(Arguments arguments, std::string_view input = "") const {
    return Run(Command("loadtool", std::move(arguments)), input);
  }
  std::string Sql(const std::string& sql, const std::string& format = "csv") const {
    const ProcessResult result =
        Run(Command("tabletsql", {"--no-header", "--format", format, "-e", sql}));
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.out;
  }
  std::string Orders() const { return Sql("SELECT * FROM orders ORDER BY id"); }
  std::string LogRows() const { return Sql("SELECT count(*) FROM log"); }
  std::string File(const std::string& name, std::string_view contents) const {
    WriteFile(directory_ / name, contents);
    return directory_ / name;
  }
  std::string Gzip(std::string_view text) const {
    return RunShell("gzip < " + File("plain", text)).out;
  }
  static std::string Zstd(std::string_view text) {
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
    return packed;
  }

 private:
  TempDirectory directory_;
};

TEST_CASE_FIXTURE(
    Fixture,
    "files and stdin load in one commit, each with its own layout, and the last row wins") {
  const ProcessResult result =
      Load({"orders", File("a.csv", "id,state,total\n1,new,1\n2,new,2\n"), "-",
            File("b.CSV", "total;ID;state\r\n3;2;sent\r\n"), File("empty.csv", ""), "--json"},
           "2\tpaid\t9\n3\t\\N\t\n");
  CHECK(result.status == 0);
  CHECK(Has(result.out,
            R"({"status":"ok","label":null,"version":3,"rows_read":5,"rows_loaded":5,)"
            R"("rows_rejected":0,"rows_unselected":0,"rows_superseded":2,"bytes":72,)"));
  CHECK(Orders() == "1,new,1.00\n2,sent,3.00\n3,\\N,\\N\n");
}

TEST_CASE_FIXTURE(Fixture, "input order decides among equal keys across many chunks and threads") {
  std::string rows;
  for (int i = 0; i < 99'000; ++i)
    rows += std::to_string(i % 2) + ",paid," + std::to_string(i) + "\n";
  const ProcessResult result = Load({"orders", "--threads", "4"}, rows);
  CHECK(Has(result.err, "Loaded 99,000 rows (98,998 superseded) into orders"));
  CHECK(result.out.empty());
  CHECK(Orders() == "0,paid,98998.00\n1,paid,98999.00\n");
}

TEST_CASE_FIXTURE(Fixture, "a bad row in the last file stores nothing and uses no label") {
  const std::string good = File("good.csv", ManyRows(30'000));
  const std::string bad = File("bad.csv", ManyRows(20'000) + "x,y\n" + ManyRows(30'000));
  const ProcessResult result = Load({"log", good, bad, "--label", "l", "--json"});
  CHECK(result.status == 1);
  CHECK(Has(result.err, "bad.csv:20001: column id: 'x' is not a valid INT"));
  CHECK(Has(result.out,
            R"("status":"failed","label":"l","version":null,"rows_read":50001,"rows_loaded":0,)"));
  CHECK(Has(result.out, R"("error":{"code":"bad_input")"));
  CHECK(LogRows() == "0\n");
  CHECK(Load({"log", good, "--label", "l"}).status == 0);
}

TEST_CASE_FIXTURE(Fixture, "a label loads its input once, and refuses other input") {
  CHECK(Load({"log", "--label", "day 1", "--dry-run"}, "9,z\n").status == 0);
  CHECK(Load({"log", "--label", "day 1"}, "1,a\n").status == 0);
  const ProcessResult again =
      Load({"log", File("same.gz", Gzip("1,a\n")), "--label", "day 1", "--json"});
  CHECK(again.status == 0);
  CHECK(Has(again.out, R"("status":"duplicate","label":"day 1","version":3,"rows_read":0)"));
  const ProcessResult other = Load({"log", "--label", "day 1"}, "1,b\n");
  CHECK(other.status == 1);
  CHECK(Has(other.err, "different input"));
  CHECK(LogRows() == "1\n");
  CHECK(Load({"orders", "--label", "day 1"}, "1,new,1\n").status == 0);
}

TEST_CASE_FIXTURE(Fixture, "of loads that race under one label, one is stored") {
  std::list<Process> loaders;
  for (const char* rows : {"1,a\n", "1,a\n", "2,b\n"}) {
    loaders.emplace_back(Command("loadtool", {"log", "--label", "l", "--json"})).Write(rows);
    loaders.back().WaitUntilInputIsRead();  // So it has found the label free.
  }
  for (const char* status : {"ok", "duplicate", "failed"}) {
    CHECK(Has(loaders.front().Wait().out, std::string(R"({"status":")") + status));
    loaders.pop_front();
  }
  CHECK(Sql("SELECT * FROM log") == "1,a\n");
}

TEST_CASE_FIXTURE(Fixture, "compressed input loads whole, in several frames, or not at all") {
  const std::string rows = ManyRows(20'000);
  for (const auto& [name, packed] :
       {std::pair("r.csv.gz", Gzip(rows)), {"r.csv.zst", Zstd(rows)}}) {
    CAPTURE(name);
    CHECK(Load({"log", File(name, packed + packed), "--expect-rows", "40000"}).status == 0);
    CHECK(Load({"log", "--expect-rows", "20000"}, packed).status == 0);
    CHECK(Has(Load({"log", File(name, packed.substr(0, packed.size() - 1))}).err, "cut short"));
    CHECK(Has(Load({"log", File(name, packed + "trailing junk")}).err, "is not valid"));
    CHECK(Load({"log", File(name, "")}).status == 1);
  }
  CHECK(LogRows() == "120000\n");
}

TEST_CASE_FIXTURE(Fixture, "other encodings load when named") {
  using namespace std::string_literals;
  const std::string utf16 =
      "\xFF\xFE"
      "1\0,\0\xE9\0\n\0"s;
  CHECK(Has(Load({"log"}, utf16).err, "--encoding UTF-16"));
  CHECK(Load({"log", "--encoding", "UTF-16"}, utf16).status == 0);
  CHECK(Has(Load({"log", "--encoding", "UTF-16"}, utf16 + "2").err, "cut short"));
  CHECK(Load({"log", "--encoding", "windows-1252"}, "2,\x80").status == 0);
  CHECK(Load({"log", "--encoding", "no-such"}, "3,c\n").status == 2);
  CHECK(Sql("SELECT * FROM log ORDER BY id") == "1,é\n2,€\n");
}

TEST_CASE_FIXTURE(Fixture, "a wrong row count and a dry run store nothing") {
  const ProcessResult result = Load({"log", "--expect-rows", "2"}, "1,a\n");
  CHECK(result.status == 3);
  CHECK(Has(result.err, "the input has 1 row, but --expect-rows is 2"));
  CHECK(Has(Load({"log", "--dry-run"}, "1,a\n").err, "1 row would load"));
  CHECK(Load({"log", "--dry-run"}, "a,1\n").status == 1);
  CHECK(LogRows() == "0\n");
}

TEST_CASE_FIXTURE(Fixture, "options shape the input, and --quiet hides all but warnings") {
  CHECK(Load({"orders"}, "id,total\n1,2\n").status == 1);
  const ProcessResult result =
      Load({"orders", "--missing-columns", "default", "--new-columns", "ignore", "--skip-lines",
            "1", "--separator", "\\x01", "--null", "NA", "--header", "--quiet"},
           "A title\nid\1x\1total\n1\1?\1NA\n\1\1\n");
  CHECK(result.err ==
        "loadtool: warning: stdin:4: skipped a row with no values; pass --null '' to load such "
        "rows as NULLs\n");
  CHECK(Orders() == "1,new,\\N\n");
}

TEST_CASE_FIXTURE(Fixture, "what tabletsql writes loads back to the same values") {
  const std::string columns =
      "(k INT, s STRING, d DOUBLE, m DECIMAL(38,9), t DATETIME(3), b BOOLEAN)";
  Sql("CREATE TABLE a " + columns + "; CREATE TABLE b " + columns + R"(;
      INSERT INTO a VALUES (1, '', 0.1, -1.5, '0001-02-03 04:05:06.007', true), (NULL, NULL, NULL, NULL, NULL, NULL),
        (2, '\\N', 1e300, 0, '9999-12-31', false), (3, ' a,"b"\r\n\t; ', -2.5e-9, 12345678901234567890.123456789, NULL, NULL))");
  const std::string rows = Sql("SELECT * FROM a ORDER BY k");
  CHECK(Load({"b"}, rows).status == 0);
  CHECK(Sql("SELECT * FROM b ORDER BY k") == rows);
  CHECK(Load({"log"}, Sql("SELECT k, s FROM a", "tsv")).status == 0);
  CHECK(Sql("SELECT * FROM log ORDER BY id") == Sql("SELECT k, s FROM a ORDER BY k"));
}

TEST_CASE_FIXTURE(Fixture, "a signal stops a load that waits for input, and commits nothing") {
  Process loader(Command("loadtool", {"log"}));
  loader.Write(ManyRows(30'000));
  loader.WaitUntilInputIsRead();
  loader.Signal(SIGTERM);
  CHECK(loader.Wait(false).status == 128 + SIGTERM);
  CHECK(LogRows() == "0\n");
}

TEST_CASE_FIXTURE(Fixture, "wrong usage exits 2, and other failures name what is missing") {
  for (const Arguments& arguments : std::vector<Arguments>{{},
                                                           {"log", "--partial"},
                                                           {"log", "--format", "parquet"},
                                                           {"log", "--format", "cvs"},
                                                           {"log", "--new-columns", "add"},
                                                           {"log", "--separator", "||"},
                                                           {"log", "-", "-"},
                                                           {"log", "--header", "--no-header"},
                                                           {"log", "--label", ""}}) {
    CHECK(Load(arguments, "1,a\n").status == 2);
  }
  CHECK(Has(Load({"order"}).err, "did you mean 'orders'?"));
  CHECK(Has(Load({"log", "absent.csv"}).err, "cannot read absent.csv"));
  CHECK(Has(Load({"log", File("rows.jsonl", "{}")}).err, "jsonl is not supported"));
  const TempDirectory elsewhere;
  CHECK(Has(Run({"loadtool", "log", "--db", elsewhere / "none"}).err, "there is no database"));
  CHECK(!std::filesystem::exists(elsewhere / "none"));
  CHECK(LogRows() == "0\n");
}

}  // namespace
}  // namespace stele
