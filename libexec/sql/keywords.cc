#include "libexec/sql/keywords.h"

#include <algorithm>
#include <array>
#include <vector>

#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"ALL",    "AND",     "AS",        "ASC",      "BETWEEN", "BY",     "CASE",   "CREATE",
     "CROSS",  "DEFAULT", "DESC",      "DISTINCT", "DIV",     "DROP",   "ELSE",   "EXCEPT",
     "EXISTS", "FALSE",   "FOR",       "FROM",     "FULL",    "GROUP",  "HAVING", "IN",
     "INNER",  "INSERT",  "INTERSECT", "INTERVAL", "INTO",    "IS",     "JOIN",   "LATERAL",
     "LEFT",   "LIKE",    "LIMIT",     "NATURAL",  "NOT",     "NULL",   "ON",     "OR",
     "ORDER",  "OUTER",   "REGEXP",    "RIGHT",    "RLIKE",   "SELECT", "TABLE",  "THEN",
     "TRUE",   "UNION",   "USING",     "VALUES",   "WHEN",    "WHERE",  "WITH",   "XOR"});
static_assert(std::ranges::is_sorted(kReservedWords));

// Names that need AS before them, since each may also continue the statement.
constexpr auto kContinuingWords = std::to_array<std::string_view>(
    {"ANTI",      "ASOF",   "COLLATE", "END",           "ESCAPE",      "FETCH",        "FORCE",
     "IGNORE",    "ILIKE",  "MATCH",   "MATCH_ALL",     "MATCH_ANY",   "MATCH_PHRASE", "MINUS",
     "MOD",       "OFFSET", "OVER",    "PARTITION",     "PARTITIONS",  "PIVOT",        "QUALIFY",
     "RETURNING", "SEMI",   "SIMILAR", "STRAIGHT_JOIN", "TABLESAMPLE", "TABLET",       "TEMPORARY",
     "UNPIVOT",   "USE",    "WINDOW"});
static_assert(std::ranges::is_sorted(kContinuingWords));

constexpr std::string_view kUpsert =
    "INSERT into a UNIQUE KEY table replaces the row with that key";
constexpr std::string_view kIsolation = "transactions have snapshot isolation";
constexpr std::string_view kUseServer = "it needs a connection to tabletd";
constexpr std::string_view kUseLoadtool = "use loadtool";
constexpr std::string_view kUseAnalyze = "EXPLAIN ANALYZE shows a query's profile";
constexpr std::string_view kTableKey =
    "declare the table's key as UNIQUE KEY (...) after the columns";

constexpr Refusal kRefusedStatements[] = {
    {"ADMIN", "this ADMIN statement", "a cluster has only ADMIN REPAIR TABLE"},
    {"ALTER CATALOG"},
    {"ALTER DATABASE"},
    {"ALTER SYSTEM", "this ALTER SYSTEM",
     "a node joins a cluster by starting, and leaves by DECOMMISSION BACKEND"},
    {"ALTER USER", "", kUseServer},
    {"ALTER VIEW", "", "use CREATE OR REPLACE VIEW"},
    {"ANALYZE PROFILE", "", kUseAnalyze},
    {"ATTACH", "", "name the database with --db"},
    {"BACKUP"},
    {"CALL"},
    {"CANCEL"},
    {"CHECKPOINT", "", "every commit is synced"},
    {"COMMENT ON"},
    {"COPY", "", kUseLoadtool},
    {"CREATE ANALYZE", "", "run ANALYZE from cron"},
    {"CREATE CATALOG"},
    {"CREATE EXTERNAL"},
    {"CREATE FUNCTION"},
    {"CREATE JOB"},
    {"CREATE MACRO"},
    {"CREATE OR REPLACE FUNCTION"},
    {"CREATE OR REPLACE MACRO"},
    {"CREATE OR REPLACE TEMP"},
    {"CREATE OR REPLACE TEMPORARY"},
    {"CREATE PIPE", "", kUseLoadtool},
    {"CREATE PROCEDURE"},
    {"CREATE RESOURCE"},
    {"CREATE ROLE"},
    {"CREATE ROUTINE LOAD", "", kUseLoadtool},
    {"CREATE SECRET"},
    {"CREATE SEQUENCE", "", "use AUTO_INCREMENT"},
    {"CREATE TEMP"},
    {"CREATE TEMPORARY"},
    {"CREATE TRIGGER"},
    {"CREATE TYPE"},
    {"CREATE UNIQUE INDEX"},
    {"CREATE USER", "", kUseServer},
    {"DEALLOCATE"},
    {"DETACH"},
    {"DROP CATALOG"},
    {"DROP FUNCTION"},
    {"DROP ROLE"},
    {"DROP TEMPORARY"},
    {"DROP USER", "", kUseServer},
    {"EXECUTE"},
    {"EXPORT", "", "use tabletsql -o FILE"},
    {"GRANT", "", kUseServer},
    {"INSERT IGNORE"},
    {"INSERT OR IGNORE"},
    {"INSTALL"},
    {"KILL", "", kUseServer},
    {"LOAD", "", kUseLoadtool},
    {"LOCK"},
    {"MERGE", "", kUpsert},
    {"OPTIMIZE"},
    {"PIVOT", "", "use GROUP BY, and aggregates with FILTER"},
    {"PRAGMA"},
    {"PREPARE"},
    {"REFRESH CATALOG"},
    {"REFRESH DATABASE"},
    {"REFRESH TABLE"},
    {"RELEASE SAVEPOINT"},
    {"RENAME", "", "use ALTER TABLE ... RENAME"},
    {"REPLACE", "", kUpsert},
    {"RESTORE"},
    {"REVOKE", "", kUseServer},
    {"SAVEPOINT"},
    {"SET @@ GLOBAL", "SET GLOBAL", "settings last for one session"},
    {"SET CHARACTER SET", "", "text is always UTF-8"},
    {"SET GLOBAL", "", "settings last for one session"},
    {"SET NAMES", "", "text is always UTF-8"},
    {"SET PASSWORD", "", kUseServer},
    {"SET PROPERTY"},
    {"SET SESSION TRANSACTION", "SET TRANSACTION", kIsolation},
    {"SET TRANSACTION", "", kIsolation},
    {"SHOW BACKENDS"},
    {"SHOW BUILD INDEX", "", "BUILD INDEX has finished when it returns"},
    {"SHOW CATALOGS"},
    {"SHOW CHARSET"},
    {"SHOW COLLATION"},
    {"SHOW COMPUTE NODES"},
    {"SHOW DATA", "", "query information_schema.tables"},
    {"SHOW ENGINES"},
    {"SHOW ERRORS"},
    {"SHOW EVENTS"},
    {"SHOW FRONTENDS"},
    {"SHOW FULL PROCESSLIST", "", kUseServer},
    {"SHOW GRANTS", "", kUseServer},
    {"SHOW LOAD"},
    {"SHOW FUNCTION STATUS"},
    {"SHOW PLUGINS"},
    {"SHOW PRIVILEGES"},
    {"SHOW PROCEDURE"},
    {"SHOW PROCESSLIST", "", kUseServer},
    {"SHOW PROFILE", "", kUseAnalyze},
    {"SHOW PROFILELIST", "", kUseAnalyze},
    {"SHOW PROFILES", "", kUseAnalyze},
    {"SHOW QUERY PROFILE", "", kUseAnalyze},
    {"SHOW REPLICA", "", "use SHOW TABLETS FROM a table"},
    {"SHOW ROUTINE LOAD"},
    {"SHOW STATUS"},
    {"SHOW TABLE STATUS"},
    {"SHOW TRIGGERS"},
    {"SHOW WARNINGS"},
    {"SUBMIT TASK"},
    {"SUMMARIZE", "", "use ANALYZE and SHOW COLUMN STATS"},
    {"SWITCH"},
    {"UNLOCK"},
    {"UNPIVOT", "", "use UNION ALL"},
    {"UPSERT", "", kUpsert},
    {"VACUUM"},
};

constexpr Refusal kRefusedClauses[] = {
    // Queries.
    {"ASOF", "ASOF JOIN"},
    {"FOR SHARE"},
    {"FOR SYSTEM_TIME"},
    {"FOR TIME AS OF"},
    {"FOR UPDATE"},
    {"FORCE INDEX"},
    {"IGNORE INDEX"},
    {"INTO", "SELECT ... INTO", "use tabletsql -o FILE, or INSERT ... SELECT"},
    {"LATERAL VIEW"},
    {"LATERAL", "LATERAL before anything but a subquery"},
    {"ON CONFLICT", "", kUpsert},
    {"ON DUPLICATE KEY UPDATE", "", kUpsert},
    {"PIVOT"},
    {"RETURNING"},
    {"STRAIGHT_JOIN", "", "use JOIN"},
    {"TABLESAMPLE"},
    {"TABLET (", "TABLET (...)"},
    {"UNPIVOT"},
    {"USE INDEX"},
    {"USING SAMPLE", "", "filter by rand()"},
    {"WITH CHECK OPTION"},
    {"WITH ROLLUP"},
    {"WITH TIES"},
    // Expressions.
    {"~", "the operator ~", "use REGEXP"},
    {"?", "the placeholder ?", "use :NAME"},
    {"@", "a user variable", "use :NAME"},
    {"[", "a subscript or an IN list in brackets"},
    {"{", "a MAP literal", "write {key: value} alone"},
    {"COLLATE", "", "text is compared as bytes"},
    {"GLOB", "", "use LIKE or REGEXP"},
    {"MATCH"},
    {"MATCH_ALL"},
    {"MATCH_ANY"},
    {"MATCH_PHRASE"},
    {"MATCH_PHRASE_PREFIX"},
    {"MATCH_REGEXP", "", "use REGEXP"},
    {"PLACING", "OVERLAY", "use concat() and substring()"},
    {"SIMILAR TO", "", "use LIKE or REGEXP"},
    // Tables.
    {"AUTO_INCREMENT", "AUTO_INCREMENT as a table option",
     "write AUTO_INCREMENT(start) on the column"},
    {"CHARACTER SET", "", "text is always UTF-8"},
    {"CHARSET", "", "text is always UTF-8"},
    {"CHECK (", "CHECK"},
    {"CONSTRAINT"},
    {"DEFAULT CHARACTER SET", "", "text is always UTF-8"},
    {"DEFAULT CHARSET", "", "text is always UTF-8"},
    {"FOREIGN KEY"},
    {"QUANTILE_UNION", "the aggregation type QUANTILE_UNION"},
    {"REFERENCES"},
    {"UNIQUE", "a UNIQUE constraint", kTableKey},
    {"UNSIGNED", "", "use the next wider type"},
    {"WITH TIME ZONE", "", "use DATETIME and store UTC"},
    {"ZEROFILL"},
};

}  // namespace

bool IsReservedWord(std::string_view word) {
  return std::ranges::binary_search(kReservedWords, std::string_view(ToUpper(word)));
}

bool MayBeBareAlias(std::string_view word) {
  return !IsReservedWord(word) &&
         !std::ranges::binary_search(kContinuingWords, std::string_view(ToUpper(word)));
}

std::span<const std::string> ClauseWords() {
  static const std::vector<std::string> kWords = {"FROM",  "WHERE",   "GROUP", "HAVING",
                                                  "ORDER", "LIMIT",   "UNION", "JOIN",
                                                  "USING", "BETWEEN", "LIKE"};
  return kWords;
}

std::span<const Refusal> RefusedStatements() { return kRefusedStatements; }
std::span<const Refusal> RefusedClauses() { return kRefusedClauses; }

}  // namespace stele
