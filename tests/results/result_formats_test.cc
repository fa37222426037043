#include "libexec/formats/result_formats.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>

#include "libexec/formats/result_table.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

using Rows = std::vector<std::vector<Value>>;

std::string Render(std::string_view format, const std::vector<ResultColumn>& columns,
                   const Rows& rows, const ResultStyle& style = {}) {
  ResultTable table(columns);
  for (const std::vector<Value>& row : rows) table.AddRow(row);
  std::string text;
  table.WriteTo(
      *FindResultFormat(format).make_writer(style, [&](std::string_view part) { text += part; }));
  return text;
}

Rows Texts(const std::vector<std::string>& texts) {
  Rows rows;
  for (const std::string& text : texts) rows.push_back({Value::Text(text)});
  return rows;
}

TEST_CASE("CSV and TSV quote only what could be misread") {
  const Rows rows = Texts({"a b", "a,b", "a\tb", "\"", "\r", "", "\\N"});
  CHECK(Render("csv", {TextColumn("x,y")}, rows) ==
        "\"x,y\"\na b\n\"a,b\"\na\tb\n\"\"\"\"\n\"\r\"\n\"\"\n\"\\N\"\n");
  CHECK(Render("tsv", {TextColumn("x,y")}, rows) ==
        "x,y\na b\na,b\n\"a\tb\"\n\"\"\"\"\n\"\r\"\n\"\"\n\"\\N\"\n");
  CHECK(Render("csv", {CountColumn("n")}, {{Value()}, {Value::Integer(0)}}, {false, "0"}) ==
        "0\n\"0\"\n");
  CHECK_THROWS_AS(Render("csv", {CountColumn("n")}, {}, {true, "a,b"}), Error);
}

TEST_CASE("JSON keeps every digit and every column, and is always valid") {
  const std::vector<ResultColumn> columns{{"a", DataType::Decimal(38, 2)},
                                          {"a", DataType::Double()},
                                          {"a_2", DataType::Boolean()},
                                          {"d", DataType::Date()},
                                          TextColumn("s")};
  const Rows rows{
      {Value::Integer(kPowersOfTen[25] + 1), Value::Real(std::numeric_limits<double>::infinity()),
       Value::Integer(1), Value::Integer(0), Value::Text("é\"\\\n\x01\xff")},
      {Value(), Value::Real(0.5), Value(), Value(), Value()}};
  const std::string first =
      R"({"a":100000000000000000000000.01,"a_3":"Infinity","a_2":true,"d":"1970-01-01","s":"é\"\\\n\u0001\ufffd"})";
  const std::string second = R"({"a":null,"a_3":0.5,"a_2":null,"d":null,"s":null})";
  CHECK(Render("jsonl", columns, rows) == first + "\n" + second + "\n");
  CHECK(Render("json", columns, rows) == "[\n" + first + ",\n" + second + "\n]\n");
  CHECK(Render("json", columns, {}) == "[]\n");
}

TEST_CASE("a table aligns wide characters and escapes controls") {
  CHECK(
      Render("table", {TextColumn("s"), CountColumn("n")},
             {{Value::Text("東京"), Value::Integer(5)}, {Value::Text("e\u0301\x1b\n"), Value()}}) ==
      "+---------+------+\n"
      "| s       | n    |\n"
      "+---------+------+\n"
      "| 東京    |    5 |\n"
      "| e\u0301\\x1b\\n | NULL |\n"
      "+---------+------+\n");
  CHECK(Render("table", {TextColumn("s")}, {}) == "+---+\n| s |\n+---+\n");
  CHECK(Render("table", {TextColumn("s")}, Texts({"a\nbc"}), {false, {}}) ==
        "+----+\n| a  |\n| bc |\n+----+\n");
}

TEST_CASE("every format streams a long result, and drops what a failed statement left") {
  const std::vector<ResultColumn> columns{CountColumn("n")};
  const auto sevens = [](size_t rows) {
    return Batch{{Column::Repeat(Physical::kInt64, Value::Integer(7), rows)}, rows};
  };
  for (const char* format : {"table", "csv", "tsv", "json", "jsonl"}) {
    CAPTURE(format);
    std::string text;
    const auto writer =
        FindResultFormat(format).make_writer({}, [&](std::string_view part) { text += part; });
    writer->Begin(columns);
    writer->Write(sevens(3));
    writer->Begin(columns);
    writer->Write(sevens(100'000));
    CHECK(std::count(text.begin(), text.end(), '7') > 50'000);
    writer->End();
    CHECK(std::count(text.begin(), text.end(), '7') == 100'000);
  }
}

}  // namespace
}  // namespace stele
