#include "libexec/sql/query_parser.h"

#include <algorithm>

#include "libexec/sql/characters.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

// A longer expression gives its result column only the beginning of its text as a name.
constexpr size_t kLongestMadeNameBytes = 256;

std::string NameFromText(std::string_view text) {
  size_t size = std::min(text.size(), kLongestMadeNameBytes);
  while (size > 0 && size < text.size() && !StartsCharacter(text[size])) --size;
  return std::string(text.substr(0, size));
}

bool HasOwnClauses(const ast::Query& query) {
  return !query.with.empty() || !query.order_by.empty() || query.limit || query.skip;
}

// A query whose body is `inner`, ready for clauses of its own.
ast::QueryPtr Enclose(ast::QueryPtr inner) {
  auto query = std::make_unique<ast::Query>();
  query->body.emplace<ast::Union>().inputs.push_back(std::move(inner));
  return query;
}

}  // namespace

bool QueryParser::AtQuery() const {
  return in_.At("SELECT") || in_.At("WITH") || in_.At("VALUES") || in_.At("FROM");
}

bool QueryParser::AtUnionOrExcept() const {
  return in_.At("UNION") || in_.At("EXCEPT") || in_.At("MINUS");
}

bool QueryParser::AtQueryTail() const {
  return AtUnionOrExcept() || in_.At("INTERSECT") || in_.At("ORDER") || in_.At("LIMIT") ||
         in_.At("OFFSET") || in_.At("FETCH");
}

ast::QueryPtr QueryParser::ParseQuery() {
  const Nesting nesting(*this);
  const size_t begin = in_.offset();
  std::vector<ast::CommonTable> with = ParseWith();
  ast::QueryPtr query = ParseQueryTail(ParseQueryTerm(), begin);
  if (!with.empty()) {
    if (!query->with.empty()) query = Enclose(std::move(query));
    query->with = std::move(with);
    query->offset = begin;
    query->length = in_.taken_end() - begin;
  }
  return query;
}

std::vector<ast::CommonTable> QueryParser::ParseWith() {
  std::vector<ast::CommonTable> tables;
  if (!in_.Accept("WITH")) return tables;
  const bool may_recur = in_.Accept("RECURSIVE");
  do {
    ast::CommonTable& table = tables.emplace_back();
    table.may_recur = may_recur;
    table.name = in_.ExpectName("a name for the query");
    if (in_.At("(")) table.column_names = in_.ExpectColumnList();
    in_.Expect("AS");
    if (!in_.Accept("NOT MATERIALIZED")) in_.Accept("MATERIALIZED");
    in_.Expect("(");
    table.query = ParseQuery();
    in_.Expect(")");
  } while (in_.Accept(","));
  if (in_.At("INSERT")) in_.Refuse(in_.offset(), "WITH before INSERT", "put it before SELECT");
  return tables;
}

ast::QueryPtr QueryParser::ParseQueryTerm() {
  const size_t begin = in_.offset();
  if (in_.Accept("(")) {
    ast::QueryPtr query = ParseQuery();
    in_.Expect(")");
    return query;
  }
  auto query = std::make_unique<ast::Query>();
  if (in_.At("SELECT") || in_.At("FROM")) {
    query->body = ParseSelect();
  } else if (in_.Accept("VALUES") || in_.Accept("VALUE")) {
    query->body = ParseValues();
  } else {
    in_.Accept("SELECT");  // So that the error can suggest it.
    in_.Unexpected("SELECT or VALUES");
  }
  query->offset = begin;
  query->length = in_.taken_end() - begin;
  return query;
}

ast::SetOperator QueryParser::ParseSetOperator() {
  using enum ast::SetOperator::Kind;
  const size_t offset = in_.offset();
  const std::string word = ToUpper(in_.Take());
  ast::SetOperator op{word == "UNION" ? kUnion : word == "INTERSECT" ? kIntersect : kExcept};
  op.all = in_.Accept("ALL");
  if (!op.all) in_.Accept("DISTINCT");
  op.by_name = in_.Accept("BY NAME");
  if (op.by_name && op.kind != kUnion) in_.Refuse(offset, word + " BY NAME");
  return op;
}

ast::QueryPtr QueryParser::ParseIntersections(ast::QueryPtr first, size_t begin) {
  if (!in_.At("INTERSECT")) return first;
  ast::QueryPtr query = Enclose(std::move(first));
  auto& chain = std::get<ast::Union>(query->body);
  while (in_.At("INTERSECT")) {
    chain.operators.push_back(ParseSetOperator());
    chain.inputs.push_back(ParseQueryTerm());
  }
  query->offset = begin;
  query->length = in_.taken_end() - begin;
  return query;
}

ast::QueryPtr QueryParser::ParseQueryTail(ast::QueryPtr first, size_t begin) {
  ast::QueryPtr query = ParseIntersections(std::move(first), begin);
  if (AtUnionOrExcept() || (AtQueryTail() && HasOwnClauses(*query)))
    query = Enclose(std::move(query));
  while (AtUnionOrExcept()) {
    auto& chain = std::get<ast::Union>(query->body);
    chain.operators.push_back(ParseSetOperator());
    const size_t term_begin = in_.offset();
    chain.inputs.push_back(ParseIntersections(ParseQueryTerm(), term_begin));
  }
  if (const size_t offset = in_.offset(); in_.Accept("ORDER BY ALL")) {
    query->order_by.push_back(ParseDirection(Leaf(Kind::kStar, offset)));
  } else if (in_.At("ORDER")) {
    query->order_by = ParseOrderBy();
  }
  ParseLimit(*query);
  if (AtUnionOrExcept() || in_.At("INTERSECT")) {
    in_.FailAt(
        in_.offset(), ErrorCode::kSyntax,
        fmt::format("syntax error at {}: put a query that has ORDER BY or LIMIT in parentheses",
                    ToUpper(in_.spelling())));
  }
  query->offset = begin;
  query->length = in_.taken_end() - begin;
  return query;
}

std::vector<ast::OrderItem> QueryParser::ParseOrderBy() {
  std::vector<ast::OrderItem> items;
  if (!in_.Accept("ORDER")) return items;
  in_.Expect("BY");
  do {
    items.push_back(ParseDirection(ParseExpression()));
  } while (in_.Accept(","));
  return items;
}

ast::OrderItem QueryParser::ParseDirection(ExpressionPtr key) {
  ast::OrderItem item;
  item.expression = std::move(key);
  item.descending = in_.Accept("DESC");
  if (!item.descending) in_.Accept("ASC");
  if (in_.Accept("NULLS")) {
    item.nulls_first = in_.Accept("FIRST");
    if (!*item.nulls_first && !in_.Accept("LAST")) in_.Unexpected("FIRST or LAST");
  }
  return item;
}

void QueryParser::ParseLimit(ast::Query& query) {
  const auto accept_limit = [&] {
    if (!in_.Accept("LIMIT") || in_.Accept("ALL")) return;
    if (in_.spelling(1) == "%" && in_.kind(2) != TokenKind::kNumber) {
      in_.Refuse(in_.offset(), "LIMIT with a percentage");
    }
    query.limit = ParseExpression();
    if (!query.skip && in_.Accept(",")) query.skip = std::exchange(query.limit, ParseExpression());
  };
  const auto accept_rows = [&] { return in_.Accept("ROWS") || in_.Accept("ROW"); };
  accept_limit();
  if (!query.skip && in_.Accept("OFFSET")) {
    query.skip = ParseExpression();
    accept_rows();
    if (!query.limit) accept_limit();
  }
  if (query.limit || !in_.Accept("FETCH")) return;
  if (!in_.Accept("NEXT")) in_.Expect("FIRST");
  query.limit =
      in_.At("ROW") || in_.At("ROWS") ? Leaf(Kind::kNumber, in_.offset(), "1") : ParseExpression();
  if (!accept_rows()) in_.Unexpected("ROWS");
  in_.Expect("ONLY");
}

ast::Select QueryParser::ParseSelect() {
  ast::Select select;
  const size_t begin = in_.offset();
  if (in_.Accept("SELECT")) ParseSelectList(select);
  if (!in_.Accept("FROM DUAL") && in_.Accept("FROM")) {
    size_t tables = 0;
    select.from = ParseTableList(tables);
  }
  if (select.items.empty() && in_.Accept("SELECT")) ParseSelectList(select);
  if (select.items.empty()) select.items.push_back({Leaf(Kind::kStar, begin), ""});
  if (in_.Accept("WHERE")) select.where = ParseExpression();
  if (in_.Accept("GROUP")) ParseGroupBy(select);
  if (in_.Accept("HAVING")) select.having = ParseExpression();
  select.windows = ParseNamedWindows();
  if (in_.Accept("QUALIFY")) select.qualify = ParseExpression();
  if (select.windows.empty()) select.windows = ParseNamedWindows();
  return select;
}

void QueryParser::ParseSelectList(ast::Select& select) {
  select.hints = in_.HintsHere();
  if (in_.At("TOP") && in_.kind(1) == TokenKind::kNumber) {
    in_.Refuse(in_.offset(), "TOP", "use LIMIT");
  }
  // There is no cache of results. Before anything else, the word is a column's name.
  if (in_.At("SQL_NO_CACHE * FROM") ||
      (in_.At("SQL_NO_CACHE") && in_.kind(1) == TokenKind::kQuotedName))
    in_.Take();
  if (in_.Accept("DISTINCT ON (")) {
    select.distinct_on = ParseExpressionList();
    in_.Expect(")");
  } else {
    select.distinct = in_.Accept("DISTINCT");
    if (!select.distinct) in_.Accept("ALL");
  }
  do {
    select.items.push_back(ParseSelectItem());
  } while (in_.Accept(",") && !AtEndOfList());
}

// A comma may follow a list's last item.
bool QueryParser::AtEndOfList() const {
  static constexpr std::string_view kEnds[] = {"FROM",  "WHERE", "GROUP", "HAVING", "ORDER",
                                               "LIMIT", "UNION", ")",     ";"};
  return in_.kind() == TokenKind::kEnd ||
         std::ranges::any_of(kEnds, [&](std::string_view end) { return in_.At(end); });
}

void QueryParser::ParseStarChanges(ast::SelectItem& star) {
  // A list of one needs no parentheses.
  const auto for_each_entry = [&](const auto& parse_entry) {
    const bool is_list = in_.Accept("(");
    do {
      parse_entry();
    } while (is_list && in_.Accept(",") && !in_.At(")"));
    if (is_list) in_.Expect(")");
  };
  const bool at_except = in_.At("EXCEPT (") && !in_.At("EXCEPT ( SELECT") && !in_.At("EXCEPT ( (");
  if (in_.Accept(at_except ? "EXCEPT" : "EXCLUDE")) {
    for_each_entry([&] { star.excluded.push_back(ParseColumn()); });
  }
  if (in_.Accept("REPLACE")) {
    for_each_entry([&] {
      ExpressionPtr value = ParseExpression();
      in_.Expect("AS");
      star.replaced.push_back({std::move(value), in_.ExpectName("a column name").text});
    });
  }
  static constexpr Refusal kRefused[] = {
      {"RENAME", "* RENAME", "use EXCLUDE and an alias"},
      {"LIKE", "* LIKE", "list the columns"},
      {"ILIKE", "* ILIKE", "list the columns"},
  };
  in_.RefuseAny(kRefused);
}

ast::SelectItem QueryParser::ParseSelectItem() {
  ast::SelectItem item;
  if (in_.spelling(1) == ":" && in_.AtName()) {
    item.name = in_.ExpectName("an alias").text;
    in_.Take();
    item.expression = ParseExpression();
    if (item.expression->kind == Kind::kStar) in_.Unexpected("an expression, and not a star");
    return item;
  }
  const size_t begin = in_.offset();
  item.expression = in_.Accept("*") ? Leaf(Kind::kStar, begin) : ParseExpression();
  if (item.expression->kind == Kind::kStar) {
    ParseStarChanges(item);
    return item;
  }
  const std::string_view written = in_.TextFrom(begin);
  // Standard SQL would join two strings in a row, so the second is not taken for an alias.
  const bool quoted_alias = in_.kind() == TokenKind::kString && !IsSqlQuote(written.back());
  item.name = quoted_alias ? Unquote(in_.Take()) : in_.AcceptAlias();
  if (item.name.empty()) {
    item.name =
        item.expression->kind == Kind::kColumn ? item.expression->text : NameFromText(written);
  }
  return item;
}

ast::Values QueryParser::ParseValues() {
  ast::Values values;
  do {
    ast::Values::Row& row = values.rows.emplace_back();
    row.offset = in_.offset();
    in_.Accept("ROW");
    in_.Expect("(");
    do {
      const size_t offset = in_.offset();
      row.cells.push_back(in_.Accept("DEFAULT") ? Leaf(Kind::kDefault, offset) : ParseExpression());
    } while (in_.Accept(","));
    in_.Expect(")");
  } while (in_.Accept(",") && !AtEndOfList());
  return values;
}

}  // namespace stele
