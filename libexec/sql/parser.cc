#include "libexec/sql/parser.h"

#include <memory>
#include <utility>

#include "libexec/sql/alter_parser.h"
#include "libexec/sql/explain_parser.h"
#include "libexec/sql/index_parser.h"
#include "libexec/sql/own_catalog.h"
#include "libexec/sql/query_parser.h"
#include "libexec/sql/set_parser.h"
#include "libexec/sql/statistics_parser.h"
#include "libexec/sql/stream_parser.h"
#include "libexec/sql/table_parser.h"
#include "libexec/sql/token_stream.h"
#include "libexec/sql/view_parser.h"
#include "libexec/sql/write_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

class StatementParser {
 public:
  StatementParser(const StatementText& text, const ParseOptions& options)
      : in_(text), queries_(in_, options) {}

  ast::Statement Run() {
    ast::Statement statement;
    statement.offset = in_.offset();
    in_.RefuseAny(RefusedStatements());
    statement.body = ParseBody();
    const bool ended = in_.Accept(";");
    if (in_.kind() != TokenKind::kEnd) {
      in_.Unexpected(ended ? "only one statement" : "the end of the statement");
    }
    return statement;
  }

 private:
  using Body = decltype(ast::Statement::body);

  bool AtQuery() const { return queries_.AtQuery() || in_.At("("); }

  Body ParseBody() {
    if (auto view = AcceptMaterializedViewStatement(in_, queries_)) return view;
    if (AtModify(in_)) return ParseModify(in_, queries_);
    if (AtQuery()) return ast::QueryStatement{queries_.ParseQuery()};
    if (auto statistics = AcceptStatisticsStatement(in_)) return statistics;
    if (in_.Accept("INSERT")) return ParseInsert();
    if (in_.Accept("TRUNCATE")) return ParseTruncate(in_);
    if (const auto control = AcceptTransactionControl(in_)) return *control;
    if (auto stream = AcceptStreamStatement(in_)) return stream;
    if (auto alter = AcceptIndexStatement(in_)) return *std::move(alter);
    if (in_.Accept("CREATE")) return ParseCreate();
    if (in_.Accept("ALTER")) return ParseAlterTable(in_, queries_);
    if (in_.Accept("DROP")) return ParseDrop();
    if (in_.Accept("RECOVER")) return ParseRecover();
    if (in_.Accept("SHOW")) return AcceptFunctions() ? ParseShowFunctions() : ParseShow();
    if (in_.Accept("SET")) return ParseSet();
    if (in_.Accept("USE")) return ParseUse();
    if (in_.Accept("EXPLAIN")) return ParseExplained(ParseExplainForm(in_));
    if (in_.Accept("TRACE")) return ParseExplained(ParseTraceForm(in_));
    if (in_.Accept("DESCRIBE") || in_.Accept("DESC")) return ParseDescribe();
    // So that the error can suggest these too.
    in_.Accept("SELECT");
    in_.Accept("WITH");
    in_.Accept("UPDATE");
    in_.Accept("DELETE");
    in_.Unexpected("a statement");
  }

  ast::Explain ParseExplained(ast::Explain explain) {
    if (AtModify(in_) || in_.At("INSERT")) {
      const size_t offset = in_.offset();
      explain.write = std::make_shared<ast::Statement>(ast::Statement{ParseBody(), offset});
    } else {
      explain.query = queries_.ParseQuery();
    }
    return explain;
  }

  ast::Insert ParseInsert() {
    ast::Insert insert;
    insert.target.or_replace = in_.Accept("OR REPLACE");
    insert.target.overwrite = !insert.target.or_replace && in_.Accept("OVERWRITE");
    if (!insert.target.overwrite) in_.Expect("INTO");
    in_.Accept("TABLE");
    insert.table = in_.ExpectObjectName();
    ParseInsertTarget(in_, insert.target);
    if (in_.Accept("PROPERTIES")) ParseProperties(in_, insert.properties);
    if (in_.At("(") && !in_.At("( SELECT") && !in_.At("( WITH") && !in_.At("( VALUES") &&
        !in_.At("( FROM") && !in_.At("( (")) {
      insert.columns = in_.ExpectColumnList();
      AcceptLabel(in_, insert.target);
      if (in_.Accept("PROPERTIES")) ParseProperties(in_, insert.properties);
    }
    insert.target.by_name = insert.columns.empty() && in_.Accept("BY NAME");
    if (!insert.target.by_name) in_.Accept("BY POSITION");
    static constexpr Refusal kRefused[] = {
        {"DEFAULT VALUES", "", "write VALUES (DEFAULT, ...)"},
        {"SET", "INSERT ... SET", "use VALUES"},
    };
    in_.RefuseAny(kRefused);
    insert.source = queries_.ParseQuery();
    return insert;
  }

  bool AcceptIf(std::string_view condition) {
    if (!in_.Accept("IF")) return false;
    in_.Expect(condition);
    return true;
  }

  Body ParseCreate() {
    if (in_.Accept("DATABASE") || in_.Accept("SCHEMA")) {
      ast::CreateDatabase create;
      create.if_not_exists = AcceptIf("NOT EXISTS");
      create.name = in_.ExpectName("a database name");
      if (in_.At("PROPERTIES")) in_.Refuse(in_.offset(), "a database with PROPERTIES");
      return create;
    }
    const bool or_replace = in_.Accept("OR");
    if (or_replace) in_.Expect("REPLACE");
    if (in_.Accept("TABLE")) return ParseCreateTable(or_replace);
    if (!in_.Accept("VIEW"))
      in_.Unexpected(or_replace ? "TABLE or VIEW" : "DATABASE, TABLE or VIEW");
    return ParseCreateView(or_replace);
  }

  bool AcceptIfNotExists(bool or_replace) {
    if (or_replace && in_.At("IF NOT")) {
      in_.FailAt(in_.offset(), ErrorCode::kSyntax, "choose between OR REPLACE and IF NOT EXISTS");
    }
    return AcceptIf("NOT EXISTS");
  }

  Body ParseCreateTable(bool or_replace) {
    ast::CreateTable create;
    create.or_replace = or_replace;
    create.if_not_exists = AcceptIfNotExists(or_replace);
    create.table = in_.ExpectObjectName();
    if (or_replace && in_.At("LIKE")) in_.Refuse(in_.offset(), "OR REPLACE with LIKE");
    if (in_.Accept("LIKE")) {
      ast::CreateTableLike like{create.table, create.if_not_exists, in_.ExpectObjectName()};
      if (in_.At("WITH ROLLUP")) in_.Refuse(in_.offset(), "WITH ROLLUP");
      return like;
    }
    std::vector<ast::Identifier> names = ParseTableDefinition(in_, queries_, create);
    if (!create.columns.empty()) return create;
    in_.Accept("AS");
    return ast::CreateTableAs{std::move(create), std::move(names), queries_.ParseQuery()};
  }

  ast::CreateView ParseCreateView(bool or_replace) {
    ast::CreateView create;
    create.or_replace = or_replace;
    create.if_not_exists = AcceptIfNotExists(or_replace);
    create.view = in_.ExpectObjectName();
    if (in_.Accept("(")) {
      do {
        create.column_names.push_back(in_.ExpectName("a column name"));
        const size_t offset = in_.offset();
        if (in_.Accept("COMMENT") && !in_.ExpectString("the comment").empty()) {
          in_.Refuse(offset, "a comment on a view's column");
        }
      } while (in_.Accept(","));
      in_.Expect(")");
    }
    if (in_.Accept("COMMENT")) create.comment = in_.ExpectString("the comment");
    in_.Accept("SECURITY NONE");
    in_.Expect("AS");
    const size_t begin = in_.offset();
    create.query = queries_.ParseQuery();
    create.query_text = queries_.PortableTextFrom(begin);
    return create;
  }

  Body ParseDrop() {
    if (in_.Accept("DATABASE") || in_.Accept("SCHEMA")) {
      ast::DropDatabase drop;
      drop.if_exists = AcceptIf("EXISTS");
      drop.name = in_.ExpectName("a database name");
      if (!in_.Accept("CASCADE")) drop.force = in_.Accept("FORCE");
      if (in_.At("RESTRICT")) in_.Refuse(in_.offset(), "RESTRICT");
      return drop;
    }
    const bool is_table = in_.Accept("TABLE");
    if (!is_table && !in_.Accept("VIEW")) in_.Unexpected("DATABASE, TABLE or VIEW");
    const bool if_exists = AcceptIf("EXISTS");
    ast::ObjectName name = in_.ExpectObjectName();
    static constexpr Refusal kRefused[] = {
        {",", "dropping several at once", "write a statement for each"},
        {"CASCADE"},
        {"RESTRICT"},
    };
    in_.RefuseAny(kRefused);
    if (!is_table) return ast::DropView{std::move(name), if_exists};
    return ast::DropTable{std::move(name), if_exists, in_.Accept("FORCE")};
  }

  ast::Recover ParseRecover() {
    using Kind = ast::Recover::Kind;
    ast::Recover recover;
    if (in_.Accept("DATABASE") || in_.Accept("SCHEMA")) {
      recover.kind = Kind::kDatabase;
      recover.name = in_.ExpectName("a database name");
    } else if (in_.Accept("PARTITION")) {
      recover.kind = Kind::kPartition;
      recover.name = in_.ExpectName("a partition name");
    } else {
      if (!in_.Accept("TABLE")) in_.Unexpected("DATABASE, TABLE or PARTITION");
      recover.table = in_.ExpectObjectName();
      recover.name = {recover.table.name, recover.table.offset};
    }
    if (in_.kind() == TokenKind::kNumber)
      in_.Refuse(in_.offset(), "RECOVER by id", "name it alone");
    if (in_.Accept("AS")) recover.new_name = in_.ExpectName("a new name").text;
    if (recover.kind == Kind::kPartition) {
      in_.Expect("FROM");
      recover.table = in_.ExpectObjectName();
    }
    return recover;
  }

  bool AcceptFrom() { return in_.Accept("FROM") || in_.Accept("IN"); }

  void AcceptFromDatabase(ast::ObjectName& object) {
    if (!object.database.empty() || !AcceptFrom()) return;
    if (object.name.empty()) object.offset = in_.offset();
    object.database = in_.ExpectName("a database name").text;
  }

  ast::ObjectName ExpectFromTable() {
    if (!AcceptFrom()) in_.Unexpected("FROM");
    ast::ObjectName table = in_.ExpectObjectName();
    AcceptFromDatabase(table);
    return table;
  }

  bool AcceptFunctions() {
    return in_.Accept("FUNCTIONS") || in_.Accept("FULL FUNCTIONS") ||
           in_.Accept("BUILTIN FUNCTIONS") || in_.Accept("FULL BUILTIN FUNCTIONS");
  }

  // It is short for a query.
  Body ParseShowFunctions() {
    std::string sql = "SELECT * FROM information_schema.functions";
    if (in_.Accept("LIKE")) {
      sql += fmt::format(" WHERE function_name LIKE lower({})", in_.spelling());
      in_.ExpectString("a pattern");
    }
    return Parse({sql}).body;
  }

  ast::Show ParseShow() {
    using Kind = ast::Show::Kind;
    ast::Show show;
    show.object.offset = in_.offset();
    show.full = in_.Accept("FULL");
    bool takes_like = true;
    if (in_.Accept("TABLES")) {
      AcceptFromDatabase(show.object);
    } else if (in_.Accept("COLUMNS") || in_.Accept("FIELDS")) {
      show.kind = Kind::kColumns;
      show.object = ExpectFromTable();
    } else if (show.full) {
      in_.Unexpected("TABLES or COLUMNS");
    } else if (in_.Accept("DATABASES") || in_.Accept("SCHEMAS")) {
      show.kind = Kind::kDatabases;
    } else if (in_.Accept("VIEWS")) {
      show.kind = Kind::kViews;
      AcceptFromDatabase(show.object);
    } else if (in_.Accept("VARIABLES") || in_.Accept("SESSION VARIABLES") ||
               in_.Accept("GLOBAL VARIABLES")) {
      show.kind = Kind::kVariables;
    } else if (in_.Accept("PROC")) {
      show.kind = Kind::kColocationGroups;
      const std::string path = in_.ExpectString("a path");
      if (path != "/colocation_group" && path != "/colocation_group/") {
        in_.Refuse(show.object.offset, "SHOW PROC " + QuoteForMessage(path),
                   "the only path is '/colocation_group'");
      }
      takes_like = false;
    } else if (in_.Accept("TABLETS") || in_.Accept("TABLET")) {
      if (in_.kind() == TokenKind::kNumber) {
        in_.Refuse(in_.offset(), "SHOW TABLET by id", "use SHOW TABLETS FROM a table");
      }
      show.kind = Kind::kTablets;
      show.object = ExpectFromTable();
      takes_like = false;
    } else if (in_.Accept("INDEX") || in_.Accept("INDEXES") || in_.Accept("KEYS") ||
               in_.Accept("KEY")) {
      show.kind = Kind::kIndexes;
      show.object = ExpectFromTable();
      takes_like = false;
    } else if (in_.At("PARTITIONS") || in_.At("TEMPORARY PARTITIONS")) {
      show.kind = in_.Accept("TEMPORARY") ? Kind::kTemporaryPartitions : Kind::kPartitions;
      in_.Expect("PARTITIONS");
      show.object = ExpectFromTable();
      takes_like = false;
    } else if (in_.Accept("CREATE DATABASE") || in_.Accept("CREATE SCHEMA")) {
      show.kind = Kind::kCreateDatabase;
      show.object.offset = in_.offset();
      show.object.database = in_.ExpectName("a database name").text;
      takes_like = false;
    } else if (in_.Accept("CREATE")) {
      show.kind = in_.Accept("VIEW") ? Kind::kCreateView : Kind::kCreateTable;
      if (show.kind == Kind::kCreateTable) in_.Expect("TABLE");
      show.object = in_.ExpectObjectName();
      takes_like = false;
    } else {
      in_.Unexpected("DATABASES, TABLES, VIEWS, COLUMNS, CREATE, VARIABLES, PARTITIONS or TABLETS");
    }
    if (takes_like && in_.Accept("LIKE")) show.like = in_.ExpectString("a pattern");
    static constexpr Refusal kRefused[] = {{"WHERE", "SHOW ... WHERE"},
                                           {"ORDER BY", "SHOW ... ORDER BY"},
                                           {"LIMIT", "SHOW ... LIMIT"}};
    in_.RefuseAny(kRefused);
    return show;
  }

  ast::Use ParseUse() {
    ast::Identifier name = in_.ExpectName("a database name");
    if (IsOwnCatalog(name.text) && in_.Accept("."))
      name = in_.ExpectNameAfterDot("a database name");
    return {std::move(name)};
  }

  Body ParseDescribe() {
    if (AtQuery()) return ast::Explain{queries_.ParseQuery()};
    ast::Show show;
    show.kind = ast::Show::Kind::kColumns;
    in_.Accept("TABLE");
    show.object = in_.ExpectObjectName();
    if (in_.Accept("ALL")) return DescribeAllStatement(show.object);
    return show;
  }

  ast::Set ParseSet() {
    ast::Set set;
    do {
      set.assignments.push_back(ParseAssignment(in_, queries_));
    } while (in_.Accept(","));
    return set;
  }

  TokenStream in_;
  QueryParser queries_;
};

ast::ExpressionPtr ParseSetting(TokenStream& in, QueryParser& expressions) {
  if (in.Accept("DEFAULT")) return nullptr;
  ast::ExpressionPtr value;
  if (in.At("ON")) {
    value = std::make_unique<ast::Expression>();
    value->kind = ast::ExpressionKind::kString;
    value->offset = in.offset();
    value->text = in.Take();
    return value;
  }
  value = expressions.ParseExpression();
  if (value->kind == ast::ExpressionKind::kColumn && value->qualifiers.empty()) {
    value->kind = ast::ExpressionKind::kString;
  }
  return value;
}

}  // namespace

ast::Set::Assignment ParseAssignment(TokenStream& in, QueryParser& expressions) {
  if (in.Accept("@@")) {
    if (!in.Accept("SESSION .")) in.Accept("LOCAL .");
  } else if (!in.Accept("SESSION")) {
    in.Accept("LOCAL");
  }
  ast::Identifier name = in.ExpectName("a variable");
  name.text = ToLower(name.text);
  if (!in.Accept(":=") && !in.Accept("TO")) in.Expect("=");
  return {std::move(name), ParseSetting(in, expressions)};
}

ast::Statement Parse(const StatementText& text, const ParseOptions& options) {
  return StatementParser(text, options).Run();
}

}  // namespace stele
