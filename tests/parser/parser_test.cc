#include "libexec/sql/parser.h"

#include <doctest/doctest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "libexec/sql/keywords.h"
#include "libexec/sql/lexer.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

using Kind = ast::ExpressionKind;

// In prefix form, with every parenthesis.
std::string Shape(const ast::Expression& node) {
  if (node.args.empty()) return node.text;
  std::string shape = node.kind == Kind::kCall      ? node.text
                      : node.kind == Kind::kAnd     ? "and"
                      : node.kind == Kind::kOr      ? "or"
                      : node.kind == Kind::kNot     ? "not"
                      : node.kind == Kind::kCompare ? "compare"
                      : node.kind == Kind::kBetween ? "between"
                                                    : "other";
  for (const ast::ExpressionPtr& arg : node.args) shape += " " + Shape(*arg);
  return "(" + shape + ")";
}

std::string ShapeOf(const std::string& expression, const ParseOptions& options = {}) {
  const ast::Statement statement = Parse({"SELECT " + expression}, options);
  const ast::Query& query = *std::get<ast::QueryStatement>(statement.body).query;
  return Shape(*std::get<ast::Select>(query.body).items[0].expression);
}

std::optional<Error> ErrorOf(const std::string& sql) {
  try {
    Parse({sql});
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

void CheckError(const std::string& sql, ErrorCode code, std::string_view part) {
  CAPTURE(sql.substr(0, 200));
  const std::optional<Error> error = ErrorOf(sql);
  REQUIRE(error.has_value());
  const std::string message = error->what();
  CAPTURE(message);
  CHECK(error->code() == code);
  CHECK(message.substr(0, message.find('\n')).find(part) != std::string::npos);
}

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  for (size_t i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST_CASE("operators bind as in Doris") {
  CHECK(ShapeOf("a - b - c * d") == "(subtract (subtract a b) (multiply c d))");
  CHECK(ShapeOf("- a * - 2 DIV c") == "(int_divide (multiply (negate a) -2) c)");
  CHECK(ShapeOf("a | b & c + d ^ e") == "(bitor a (bitand b (add c (bitxor d e))))");
  CHECK(ShapeOf("a OR b XOR c AND NOT d = e") == "(or a (xor b (and c (not (compare d e)))))");
  CHECK(ShapeOf("!a = b") == "(compare (not a) b)");
  CHECK(ShapeOf("a NOT BETWEEN b + 1 AND c AND d") == "(and (not (between a (add b 1) c)) d)");
  CHECK(ShapeOf("a || b = c") == "(or a (compare b c))");
  CHECK(ShapeOf("a || b || c = d", {.pipes_as_concat = true}) == "(compare (concat a b c) d)");
}

TEST_CASE("quotes are decoded") {
  CHECK(Unquote(R"('it''s \'a\' "b"')") == R"(it's 'a' "b")");
  CHECK(Unquote(R"("\0\b\n\r\t\Z\\\q")") == std::string("\0\b\n\r\t\x1a\\q", 8));
  CHECK(Unquote(R"('\%\_')") == R"(\%\_)");
  CHECK(Unquote(R"(`a``b\n`)") == R"(a`b\n)");
}

TEST_CASE("a view's text means the same under the default options") {
  const ast::Statement statement = Parse(
      {"CREATE VIEW v AS SELECT a||f(b || c)||'||' AS x FROM t -- end"}, {.pipes_as_concat = true});
  CHECK(std::get<ast::CreateView>(statement.body).query_text ==
        "SELECT  concat(a,f( concat(b , c)),'||') AS x FROM t");
  const ast::Statement quoted = Parse({R"(CREATE VIEW "v" AS SELECT "a`"||"b" FROM "t")"},
                                      {.pipes_as_concat = true, .ansi_quotes = true});
  CHECK(std::get<ast::CreateView>(quoted.body).query_text == "SELECT  concat(`a```,`b`) FROM `t`");
}

TEST_CASE("a syntax error gives its place and the nearest keyword") {
  const std::pair<const char*, const char*> cases[] = {
      {"SELEC 1", "1:1: syntax error at 'SELEC': expected a statement; did you mean 'SELECT'?"},
      {"SELECT * FORM t", "did you mean 'FROM'?"},
      {"SELECT a FORM t", "1:10: syntax error at 'FORM'; did you mean 'FROM'?"},
      {"SELECT a FROM t WHER a = 1", "did you mean 'WHERE'?"},
      {"SELECT a FROM t WHERE a = 1 GRUOP BY a", "did you mean 'GROUP'?"},
      {"SELECT a FROM t LEFT JION u ON 1", "did you mean 'JOIN'?"},
      {"CREATE TABEL t (a INT)", "did you mean 'TABLE'?"},
      {"CREATE TABLE t (a VARCAHR(3))", "expected a type; did you mean 'VARCHAR'?"},
      {"CREATE TABLE t (a INT) DISTRIBUTE BY RANDOM", "did you mean 'DISTRIBUTED'?"},
      {"CREATE TABLE t (order INT)", "a reserved word needs backticks"},
      {"CREATE TABLE \"t\" (a INT)", "double quotes make a string"},
      {"CREATE TABLE t (a INT) COMMENT 'a' COMMENT 'b'", "COMMENT is given twice"},
      {"SELECT d + INTERVAL 1 MONHT", "did you mean 'MONTH'?"},
      {"SELECT (1 +\n  2", "2:4: syntax error at the end of the statement: expected ')'"},
      {"SELECT a + FROM t", "syntax error at 'FROM': expected an expression"},
      {"SELECT a FROM t LEFT JOIN u", "expected ON or USING"},
      {"SELECT 'a' 'b'", "1:12"},
      {"SELECT 'abc", "1:8: this quote is never closed"},
      {"SELECT 'abc\\", "1:8: this quote is never closed"},
      {"SELECT 1 /* a", "this comment is never closed"},
      {"SELECT 1st", "'1st' is not a number"},
      {"SELECT 'caf\xE9'", "1:12: this text is not UTF-8"},
      {"SELECT 1 LIMIT 1 UNION SELECT 2", "in parentheses"},
      {"SELECT 1; SELECT 2", "only one statement"},
  };
  for (const auto& [sql, part] : cases) CheckError(sql, ErrorCode::kSyntax, part);
}

TEST_CASE("SQL that other systems take is refused by name") {
  for (const Refusal& refusal : RefusedStatements()) {
    CheckError(std::string(refusal.phrase) + " x", ErrorCode::kUnsupported, "is not supported");
  }
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT sum(a) OVER (ORDER BY a GROUPS 1 PRECEDING) FROM t", "GROUPS frame"},
      {"SELECT sum(a) OVER (ROWS 1 PRECEDING EXCLUDE TIES) FROM t", "EXCLUDE"},
      {"SELECT mode() WITHIN GROUP (ORDER BY a) FROM t", "WITHIN GROUP"},
      {"SELECT a FROM t INTERSECT BY NAME SELECT 1", "INTERSECT BY NAME"},
      {"SELECT a FROM t POSITIONAL JOIN u", "POSITIONAL JOIN"},
      {"SELECT a FROM t, LATERAL unnest(b) u", "LATERAL"},
      {"SELECT a FROM t LATERAL VIEW explode(b) u AS c", "LATERAL"},
      {"SELECT a INTO OUTFILE 'f' FROM t", "INTO"},
      {"SELECT * RENAME (a AS b) FROM t", "* RENAME"},
      {"SELECT a::INT[]", "a cast to ARRAY"},
      {"SELECT min(COLUMNS(*)) FROM t", "COLUMNS"},
      {"SELECT f(a, x -> x + 1)", "lambda"},
      {"SELECT a FROM t JOIN u USING SAMPLE 5", "USING SAMPLE"},
      {"SELECT a FROM t LIMIT 10%", "percentage"},
      {"SELECT a + INTERVAL '1 day 2 hours'", "several units"},
      {"SELECT a AT TIME ZONE 'UTC'", "AT TIME ZONE"},
      {"SELECT a LIKE ANY ('b')", "LIKE with several patterns"},
      {"SELECT 1 FROM t JOIN u JOIN v ON 1 ON 1", "a second ON"},
      {"SELECT 1 FROM t LEFT JOIN u JOIN v ON 1 ON 1", "put it in parentheses"},
      {"SELECT a SIMILAR TO 'b'", "SIMILAR TO"},
      {"SELECT sum(a ORDER BY b)", "ORDER BY inside an aggregate"},
      {"SELECT a[1]", "subscript"},
      {"SELECT 0x1F", "hexadecimal"},
      {"SELECT @a", "user variable"},
      {"CREATE TABLE t (a UNSIGNED)", "UNSIGNED"},
      {"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", "ON DUPLICATE KEY UPDATE"},
      {"CREATE TABLE t (a UUID)", "the type UUID"},
      {"CREATE TABLE t (a INT UNSIGNED)", "UNSIGNED"},
      {"CREATE TABLE t (a BIGINT) AUTO_INCREMENT = 5", "AUTO_INCREMENT"},
      {"CREATE TABLE t (a INT, b INT GENERIC) AGGREGATE KEY (a)", "aggregation type GENERIC"},
      {"CREATE TABLE t (a INT, b INT AS (a + 1) VIRTUAL)", "VIRTUAL"},
      {"CREATE TABLE t (a INT, KEY i (a))", "INDEX"},
      {"CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES u (a))", "FOREIGN KEY"},
      {"CREATE TABLE t (a INT) ENGINE = InnoDB", "engine 'InnoDB'"},
      {"CREATE TABLE t (a INT) AS SELECT 1", "CREATE TABLE AS with column types"},
      {"CREATE TABLE t LIKE u WITH ROLLUP (r)", "WITH ROLLUP"},
      {"ALTER TABLE t RENAME INDEX i TO j", "RENAME INDEX"},
  };
  for (const auto& [sql, part] : cases) CheckError(sql, ErrorCode::kUnsupported, part);
}

TEST_CASE("a type's arguments are checked") {
  for (const char* type : {"DECIMAL(39)", "DECIMAL(5,6)", "DECIMAL(0)", "CHAR(256)", "VARCHAR(0)",
                           "DATETIME(7)", "VARCHAR(4294967297)"}) {
    CheckError(fmt::format("CREATE TABLE t (a {})", type), ErrorCode::kInvalid, " is from ");
  }
}

TEST_CASE("every kind of nesting has a limit") {
  constexpr size_t kDeep = 20'000;
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT ", "("},
      {"SELECT ", "- "},
      {"SELECT ", "NOT "},
      {"SELECT ", "f("},
      {"SELECT ", "CASE WHEN "},
      {"SELECT ", "(SELECT "},
      {"SELECT ", "1 IN ("},
      {"SELECT ", "INTERVAL "},
      {"SELECT ", "1 = ANY ("},
      {"SELECT 1", " + 1"},
      {"SELECT 1", " IS NULL"},
      {"SELECT 1", "::INT"},
      {"SELECT ", "["},
      {"SELECT ", "{a: "},
      {"SELECT ", "f() FILTER (WHERE "},
      {"SELECT ", "* REPLACE ((SELECT "},
      {"FROM ", "LATERAL (FROM "},
      {"SELECT 1", " XOR 1"},
      {"SELECT 1 FROM ", "("},
      {"SELECT 1 FROM t", ", t"},
      {"SELECT 1 FROM t", " JOIN t"},
      {"", "("},
      {"", "WITH a AS ("},
      {"SELECT 1", " LIMIT (SELECT 1"},
  };
  for (const auto& [start, part] : cases) {
    CheckError(start + Repeat(part, kDeep), ErrorCode::kLimitExceeded, "");
  }
  // Chains inside subqueries add up.
  CheckError("SELECT " + Repeat("(SELECT ", 10) + "1" + Repeat(Repeat(" + 1", 500) + ")", 10),
             ErrorCode::kLimitExceeded, "chains");
  CHECK_FALSE(
      ErrorOf("SELECT " + Repeat("(", kMaxNesting - 2) + "1" + Repeat(")", kMaxNesting - 2)));
}

TEST_CASE("long lists and chains are flat") {
  constexpr size_t kLong = 20'000;
  CHECK_FALSE(ErrorOf("SELECT a" + Repeat(" AND a OR a", kLong)));
  CHECK_FALSE(ErrorOf("SELECT a IN (1" + Repeat(", 1", kLong) + ")"));
  CHECK_FALSE(ErrorOf("SELECT 1" + Repeat(" UNION ALL SELECT 1 UNION SELECT 1", kLong)));
  CHECK_FALSE(ErrorOf("INSERT INTO t VALUES (1)" + Repeat(", (1)", kLong)));
}

TEST_CASE("a damaged statement parses, or fails with a place") {
  const std::vector<std::string> statements = {
      "WITH c (x) AS (SELECT 1) SELECT DISTINCT t.*, CASE a WHEN 1 THEN -2.5 END, "
      "TRIM(LEADING 'x' FROM s), d + INTERVAL '1' DAY FROM (t LEFT JOIN u USING (k)), ((SELECT 1) "
      "UNION (VALUES (2))) v WHERE (a, b) NOT IN (SELECT 1, 2) AND s LIKE :p ESCAPE '!' GROUP BY 1 "
      "HAVING count(*) > ALL (SELECT 1) ORDER BY 1 DESC NULLS LAST LIMIT 1, 2",
      "CREATE TABLE IF NOT EXISTS d.t (a INT(11) NOT NULL DEFAULT '1' COMMENT 'c', b DECIMAL(9,2), "
      "PRIMARY KEY (a)) DISTRIBUTED BY HASH (a) BUCKETS 2 PROPERTIES ('k' = 'v')",
      "SET @@session.a = ON, b = DEFAULT"};
  std::mt19937 random(2);
  for (const std::string& sql : statements) {
    REQUIRE_FALSE(ErrorOf(sql));
    std::vector<std::string> words;
    for (const Token& token : Tokenize({sql}))
      words.push_back(sql.substr(token.offset, token.length));
    for (int round = 0; round < 1500; ++round) {
      std::vector<std::string> damaged = words;
      for (int edit = 0; edit < 2; ++edit) {
        damaged[random() % words.size()] = random() % 2 == 0 ? "" : words[random() % words.size()];
      }
      std::string text;
      for (const std::string& word : damaged) text += word + " ";
      CAPTURE(text);
      const std::optional<Error> error = ErrorOf(text);
      CHECK((!error || std::string_view(error->what()).starts_with("<sql>:1:")));
    }
  }
}

}  // namespace
}  // namespace stele
