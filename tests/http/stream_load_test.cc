#include <doctest/doctest.h>

#include <future>

#include "tests/http/http_server.h"

namespace stele {
namespace {

constexpr char kKeyed[] =
    "CREATE TABLE t (id INT NOT NULL, name VARCHAR(20), n INT DEFAULT '7') PRIMARY KEY (id)";

TEST_CASE_FIXTURE(HttpServer, "a load answers as Doris does, and its label loads once") {
  server.Sql(kKeyed);
  const std::string answer = Load("1\t\"a\t\\N\n2\t b,\t5\r\n\n3\t\t", {"label: first"});
  CHECK(Has(answer, R"("Label":"first","Comment":"","TwoPhaseCommit":"false","Status":"Success",)"
                    R"("Message":"OK","NumberTotalRows":3,"NumberLoadedRows":3,)"
                    R"("NumberFilteredRows":0,"NumberUnselectedRows":0,"LoadBytes":21,)"));
  const std::string rows = "1\t\"a\tNULL\n2\t b,\t5\n3\t\tNULL\n";
  CHECK(Rows() == rows);
  CHECK(Has(Load("9\tx\t1\n", {"label: first"}),
            R"("Status":"Label Already Exists","ExistingJobStatus":"FINISHED")"));
  CHECK(Rows() == rows);
}

TEST_CASE_FIXTURE(HttpServer, "delimited text follows its headers") {
  server.Sql(kKeyed);
  CHECK(Message("1\x01\x02p|q\x01\x02\x31|||2\x01\x02r\ns\x01\x02\x32|||",
                {R"(column_separator: \x01\x02)", "line_delimiter: |||"}) == "OK");
  CHECK(Message("id,name,n\n3,'a,\\'b''',3\n4,'\\N',4\n",
                {"format: csv_with_names", "column_separator: ,", "enclose: '"}) == "OK");
  CHECK(Message("x\ny\n5; a#;b ;5\n6;\"q\";6\n",
                {"skip_header: 2", "column_separator: ;", "escape: #", "trim_space: true",
                 "trim_double_quotes: true"}) == "OK");
  CHECK(Rows() == "1\tp|q\t1\n2\tr\\ns\t2\n3\ta,'b'\t3\n4\t\\\\N\t4\n5\ta;b\t5\n6\tq\t6\n");
  CHECK(Has(Message("7,'open,7\n", {"column_separator: ,", "enclose: '"}), "never closed"));
  CHECK(Has(Message("7,a,7\n"), "has 1 field"));
}

TEST_CASE_FIXTURE(HttpServer, "a file in another form gets advice in terms of headers") {
  server.Sql(kKeyed);
  const Words commas{"column_separator: ,"};
  CHECK(Message("1,a,2\n") ==
        "body:1: the row has 1 field, but the load has 3 columns; check the headers "
        "column_separator (by default a tab), enclose, skip_lines and columns");
  CHECK(Message("id,name,n\n1,a,2\n", commas).ends_with("send format: csv_with_names"));
  CHECK(Message("1,a,null\n", commas).ends_with(R"(NULL is written \\N)"));
  CHECK(Message("1,\xE9,2\n", commas).ends_with("convert the body to UTF-8"));
  CHECK(Message("\"1\",\"a\",2\n", commas).ends_with("send the header enclose"));
  CHECK(Message("1,a,2\n2,\"a,b\",2\n", commas).ends_with("send the header enclose"));
  CHECK(Rows().empty());
  CHECK(!Has(Load("\xEF\xBB\xBF"
                  "1\r\n2\r\n",
                  {"columns: id"}),
             "Warnings"));
  CHECK(Rows() == "1\tNULL\t7\n2\tNULL\t7\n");
}

TEST_CASE_FIXTURE(HttpServer, "a large body loads whole, plain or compressed, in any framing") {
  server.Sql("CREATE TABLE t (id INT, name STRING)");
  std::string body;
  for (int i = 0; i < 50'000; ++i) body += fmt::format("{}<>'a<>{}'\r\n", i, i % 10);
  WriteFile(directory / "rows", body);
  REQUIRE(RunShell(fmt::format("cd {} && gzip -k rows && zstd -q rows", directory / "")).status ==
          0);
  const Words dialect{"column_separator: <>", "enclose: '"};
  CHECK(Message(body, dialect) == "OK");
  const std::string zipped = ReadFile(directory / "rows.gz");
  CHECK(Message(zipped, {dialect[0], dialect[1], "compress_type: gz"}) == "OK");
  CHECK(Message(ReadFile(directory / "rows.zst"),
                {dialect[0], dialect[1], "Content-Encoding: zstd"}) == "OK");
  CHECK(Has(Message(zipped.substr(0, zipped.size() - 4),
                    {dialect[0], dialect[1], "Content-Encoding: gzip"}),
            "cut short"));
  // This has a length, no Expect, and the content type of a form.
  CHECK(Has(Curl({"-uroot:", "-XPUT", "-HExpect:", "-H" + dialect[0], "-H" + dialect[1],
                  "--data-binary", "@" + (directory / "rows"), Url("/api/main/t/_stream_load")})
                .body,
            "Success"));
  CHECK(server.Sql("SELECT count(*), sum(id), count(DISTINCT name), min(name) FROM t") ==
        "200000\t4999900000\t10\ta<>0\n");
}

TEST_CASE_FIXTURE(HttpServer, "columns and where map the fields, and reach nothing else") {
  server.Sql(std::string(kKeyed) + "; CREATE TABLE secret (v INT); INSERT INTO secret VALUES (5)");
  CHECK(Has(
      Load("xaby\t1\nz\t2\n", {"columns: tmp, id, name = upper(tmp)", "where: tmp LIKE '%ab%'"}),
      R"("NumberLoadedRows":1,"NumberFilteredRows":0,"NumberUnselectedRows":1)"));
  for (const char* header :
       {"columns: id, n = (SELECT max(v) FROM secret)", "where: id IN (SELECT v FROM secret)",
        "where: EXISTS (SELECT * FROM read_csv('rows.csv'))"}) {
    CAPTURE(header);
    CHECK(Has(Message("5\n", {header}), "subquer"));
  }
  CHECK(Rows() == "1\tXABY\t7\n");
}

TEST_CASE_FIXTURE(HttpServer, "bad rows fail the load, or are filtered up to the ratio") {
  server.Sql(
      "CREATE TABLE t (id INT) PARTITION BY RANGE (id) "
      "(PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (20))");
  const std::string body = "1\nabc\n12\n2\n";
  CHECK(Message(body).starts_with("body:2: column id: 'abc'"));
  CHECK(Has(Message(body, {"max_filter_ratio: 0.5", "strict_mode: false"}), "strict_mode"));
  CHECK(Has(Load(body, {"max_filter_ratio: 0.4", "partitions: low"}), R"("Status":"Fail")"));
  CHECK(Rows().empty());
  CHECK(Has(Load(body, {"max_filter_ratio: 0.5", "partitions: low"}),
            R"("NumberLoadedRows":2,"NumberFilteredRows":2)"));
  CHECK(Rows() == "1\n2\n");
}

TEST_CASE_FIXTURE(HttpServer, "ErrorURL lists the bad rows, whether or not the load fails") {
  server.Sql("CREATE TABLE t (id INT)");
  const auto bad_rows = [](const std::string& answer) {
    const size_t start = answer.find(R"("ErrorURL":")") + 12;
    return Curl({answer.substr(start, answer.find('"', start) - start)}).body;
  };
  const std::string failed = Load("1\nabc\n2\nxyz\n", {"max_filter_ratio: 0.1"});
  CHECK(Has(failed, R"("NumberTotalRows":4,"NumberLoadedRows":0,"NumberFilteredRows":2)"));
  CHECK(Has(bad_rows(failed), R"("line":4,"reason":"column id: 'xyz')"));
  CHECK(bad_rows(Load("1\nabc\n2\nxyz\n", {"max_filter_ratio: 0.5"})) == bad_rows(failed));
  CHECK(Has(bad_rows(Load("1\nabc\n")), "body:2: column id: 'abc'"));
  CHECK(!Has(Load("3\n"), "ErrorURL"));
  CHECK(Curl({Url("/api/_load_error_log?file=0")}).status == 404);
}

TEST_CASE_FIXTURE(HttpServer, "both loads and the layout page need a password and a grant") {
  server.Sql(
      "CREATE TABLE t (id INT); CREATE DATABASE other; CREATE TABLE other.hidden (id INT); "
      "CREATE USER ann IDENTIFIED BY 'se:cret'; GRANT READ ON main.* TO ann");
  const auto load = [&](const std::string& user) {
    return Curl({"-u" + user, "-T-", Url("/api/main/t/_stream_load")}, "1\n").status;
  };
  CHECK(Curl({"-T-", Url("/api/main/t/_stream_load")}, "1\n").status == 401);
  for (const char* wrong : {"ann:", "ann:se", "root:x", "nobody:"}) CHECK(load(wrong) == 401);
  CHECK(load("ann:se:cret") == 403);
  CHECK(Rows().empty());
  server.Sql("GRANT WRITE ON main.* TO ann");
  CHECK(load("ann:se:cret") == 200);
  CHECK(Rows() == "1\n");

  CHECK(Curl({Url("/")}).status == 401);
  CHECK(Has(Curl({"-uroot:", Url("/")}).body, "other.hidden"));
  const std::string page = Curl({"-uann:se:cret", Url("/")}).body;
  CHECK(Has(page, ">t<"));
  CHECK(!Has(page, "hidden"));
}

TEST_CASE_FIXTURE(HttpServer, "JSON loads by name, by paths and from a root, and so does Parquet") {
  server.Sql(kKeyed);
  CHECK(Message(R"([{"id": 1, "name": "a", "other": 0}])",
                {"format: json", "strip_outer_array: true"}) == "OK");
  CHECK(Message(R"({"data": [{"k": 2, "v": {"s": ["b"]}}, {"k": 3}]})",
                {"format: json", "json_root: $.data", R"(jsonpaths: ["$.k", "$.v.s[0]"])"}) ==
        "OK");
  const Words paths{"format: json", R"(jsonpaths: ["$.x", "$.k"])", "columns: x, id, n = x * 2"};
  CHECK(Message("{\"k\": 4, \"x\": 4}\n", paths) == "OK");
  CHECK(Has(Message("{\"k\": 8, \"x\": 4}\n{\"z\": 1}\n", paths), "body:2: the row is broken, or"));
  REQUIRE(Run({"tabletsql", "-e", "SELECT 'p' AS name, 5 AS id", "-o", directory / "a.parquet"})
              .status == 0);
  CHECK(Message(ReadFile(directory / "a.parquet"), {"format: parquet"}) == "OK");
  CHECK(Rows() == "1\ta\t7\n2\tb\t7\n3\tNULL\t7\n4\tNULL\t8\n5\tp\t7\n");
}

TEST_CASE_FIXTURE(HttpServer, "loads update some columns, and delete in both systems' ways") {
  server.Sql(std::string(kKeyed) +
             "; INSERT INTO t SELECT number, 'a', 1 FROM numbers('number'='9')");
  CHECK(Message("0\t2\n", {"partial_columns: true", "columns: id, n"}) == "OK");
  CHECK(Message(R"({"id": 1})", {"format: json", "partial_update: true", "columns: id, n"}) ==
        "OK");
  CHECK(Message(R"({"id": 2, "name": "f"})",
                {"format: json", "unique_key_update_mode: UPDATE_FLEXIBLE_COLUMNS"}) == "OK");
  CHECK(Message("3\tlow\t0\n", {"merge_condition: n"}) == "OK");
  CHECK(Message("4\n", {"merge_type: DELETE", "columns: id"}) == "OK");
  CHECK(Message("5\tx\t1\n9\ty\t\\N\n", {"merge_type: MERGE", "delete: n = 1"}) == "OK");
  CHECK(Message("6\tx\t1\t1\n", {"hidden_columns: __DORIS_DELETE_SIGN__"}) == "OK");
  CHECK(Message("7\tx\t1\n", {"columns: __op = 'delete'"}) == "OK");
  CHECK(Message(R"({"id": 8, "__op": 1})", {"format: json"}) == "OK");
  CHECK(Message("20\t2\n", {"partial_columns: true", "columns: id, n",
                            "partial_update_new_key_behavior: ERROR"}) != "OK");
  CHECK(Rows() == "0\ta\t2\n1\ta\t7\n2\tf\t1\n3\ta\t1\n9\ty\tNULL\n");
}

TEST_CASE_FIXTURE(HttpServer, "a header names the source of a hidden sequence") {
  server.Sql(
      "CREATE TABLE t (id INT, at INT) UNIQUE KEY (id) "
      "PROPERTIES ('function_column.sequence_type' = 'int')");
  CHECK(Message("1\t5\n1\t4\n", {"function_column.sequence_col: at"}) == "OK");
  CHECK(Message("1\t3\n") != "OK");
  CHECK(Rows() == "1\t5\n");
}

TEST_CASE_FIXTURE(HttpServer, "a header that is wrong or not supported fails the load by name") {
  server.Sql(kKeyed);
  for (const std::string header :
       {"two_phase_commit: true", "negative: true", "format: orc", "compress_type: lzo",
        "timezone: Asia/Shanghai", "sql: INSERT", "max_filter_ratio: 2", "timeout: soon",
        "enclose: ab", "merge_type: MERGE", "partial_columns: true", R"(column_separator: \xZ)",
        "function_column.sequence_col: n"}) {
    CAPTURE(header);
    CHECK(
        Message("1\ta\t1\n", {header}).starts_with("header " + header.substr(0, header.find(':'))));
  }
  CHECK(Rows().empty());
  CHECK(Message("1\ta\t1\n", {"exec_mem_limit: 1", "timezone: UTC", "group_commit: async_mode"}) ==
        "OK");
}

TEST_CASE_FIXTURE(HttpServer, "of concurrent small loads under one label, one is stored") {
  server.Sql("CREATE TABLE t (id INT)");
  std::vector<std::future<std::string>> loads;
  for (int i = 0; i < 12; ++i) {
    loads.push_back(std::async(std::launch::async, [this, i] {
      return Message(std::to_string(i % 4), {fmt::format("label: l{}", i % 4)});
    }));
  }
  int stored = 0;
  for (auto& load : loads) stored += load.get() == "OK" ? 1 : 0;
  CHECK(stored == 4);
  CHECK(Rows() == "0\n1\n2\n3\n");
}

}  // namespace
}  // namespace stele
