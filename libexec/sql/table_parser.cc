#include "libexec/sql/table_parser.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "libexec/sql/index_parser.h"
#include "libexec/sql/partition_parser.h"
#include "libexec/sql/type_parser.h"
#include "libstore/base/names.h"
#include "libstore/catalog/aggregation_names.h"

namespace stele {
namespace {

using Model = ast::KeyClause::Model;

constexpr std::pair<std::string_view, Model> kKeyModels[] = {{"DUPLICATE", Model::kDuplicate},
                                                             {"UNIQUE", Model::kUnique},
                                                             {"PRIMARY", Model::kPrimary},
                                                             {"AGGREGATE", Model::kAggregate}};

// These words mean a refused feature only at their own place in the statement.
constexpr Refusal kRefusedColumnOptions[] = {
    {"VIRTUAL", "a VIRTUAL column", "remove the word; generated columns are stored"},
    {"GENERIC", "the aggregation type GENERIC"},
};

// Adds no second pair, so that a definition reads the same however often it is restated.
std::string Parenthesized(const std::string& sql) {
  const StatementText text{sql};
  TokenStream in(text);
  int depth = 0;
  do {
    const std::string_view token = in.Take();
    depth += int{token == "("} - int{token == ")"};
  } while (depth > 0);
  return sql.starts_with('(') && in.kind() == TokenKind::kEnd ? sql : "(" + sql + ")";
}

class TableParser {
 public:
  TableParser(TokenStream& in, QueryParser& expressions, ast::CreateTable& create)
      : in_(in), expressions_(expressions), create_(create) {}

  std::vector<ast::Identifier> Run() {
    // Only CREATE TABLE AS may go without columns or their types.
    const bool lists_names = in_.At("(") && (in_.spelling(2) == "," || in_.spelling(2) == ")");
    if (in_.At("(") && !lists_names) {
      ParseColumnsAndClauses();
      return {};
    }
    std::vector<ast::Identifier> names;
    if (lists_names) names = ParseUntypedColumns();
    ParseClauses();
    if (AtSource()) return names;
    if (names.empty()) in_.Unexpected("'(', AS or LIKE");
    FailUntyped(names[0]);
  }

  ast::ColumnDefinition ParseLoneColumn(ast::Identifier name, bool& is_key) {
    const size_t offset = name.offset;
    ParseColumn(std::move(name));
    if (create_.key)
      in_.Refuse(offset, "a new PRIMARY KEY", "write KEY to add a column to the key");
    is_key = !marked_keys_.empty();
    return std::move(create_.columns[0]);
  }

 private:
  bool AtSource() const { return in_.At("AS") || expressions_.AtQuery(); }

  void ParseColumnsAndClauses() {
    in_.Expect("(");
    do {
      ParseElement();
    } while (in_.Accept(",") && !in_.At(")"));
    if (!in_.Accept(")")) in_.Unexpected("',' or ')'");
    ParseClauses();
    if (AtSource()) {
      in_.Refuse(in_.offset(), "CREATE TABLE AS with column types", "CAST in the query instead");
    }
    if (!marked_keys_.empty()) ApplyMarkedKeys();
    if (!create_.key && Aggregates()) ImplyAggregateKey();
  }

  std::vector<ast::Identifier> ParseUntypedColumns() {
    in_.Expect("(");
    std::vector<ast::Identifier> names{in_.ExpectName("a column name")};
    while (in_.Accept(",") && in_.AtName()) names.push_back(in_.ExpectName("a column name"));
    if (!in_.Accept(")")) FailUntyped(names[0]);
    return names;
  }

  [[noreturn]] void FailUntyped(const ast::Identifier& column) const {
    in_.FailAt(column.offset, ErrorCode::kSyntax,
               fmt::format("column {} needs a type", QuoteForMessage(column.text)));
  }

  void ParseElement() {
    const size_t offset = in_.offset();
    const bool before_type = IsTypeName(in_.spelling(1));
    if (!before_type && in_.Accept("CONSTRAINT") && !in_.At("PRIMARY KEY")) {
      in_.ExpectName("a name for the constraint");
      if (!in_.At("PRIMARY KEY")) in_.Unexpected("PRIMARY KEY");
    }
    if (in_.Accept("PRIMARY KEY")) {
      SetKey(Model::kPrimary, in_.ExpectColumnList(), offset);
      has_key_constraint_ = true;
      return;
    }
    if (!before_type) {
      if (auto index = AcceptIndexClause(in_)) return create_.indexes.push_back(std::move(index));
      if (in_.At("KEY")) in_.Refuse(offset, "KEY as an INDEX", "write INDEX, or remove it");
      if (in_.At("UNIQUE") || in_.At("FOREIGN KEY") || in_.At("CHECK (")) {
        in_.RefuseAny(RefusedClauses());
      }
    }
    ParseColumn(in_.ExpectName("a column name"));
  }

  void ParseColumn(ast::Identifier name) {
    ast::ColumnDefinition column;
    column.name = std::move(name);
    column.type = ParseColumnType(in_);
    while (AcceptColumnOption(column)) {
    }
    in_.RefuseAny(kRefusedColumnOptions);
    create_.columns.push_back(std::move(column));
  }

  bool AcceptColumnOption(ast::ColumnDefinition& column) {
    const size_t offset = in_.offset();
    for (const auto& [word, aggregation] : kAggregationNames) {
      if (!in_.Accept(word)) continue;
      Once(column.aggregation != Aggregation::kNone, "the aggregation type", offset);
      column.aggregation = aggregation;
      return true;
    }
    if (in_.Accept("NULL")) {
      Once(column.nullable.has_value(), "NULL or NOT NULL", offset);
      column.nullable = true;
    } else if (in_.Accept("NOT")) {
      in_.Expect("NULL");
      Once(column.nullable.has_value(), "NULL or NOT NULL", offset);
      column.nullable = false;
    } else if (in_.Accept("DEFAULT")) {
      Once(column.default_value != nullptr, "DEFAULT", offset);
      column.default_value = expressions_.ParseExpression(Precedence::kBitOr);
    } else if (in_.Accept("COMMENT")) {
      Once(!column.comment.empty(), "COMMENT", offset);
      column.comment = in_.ExpectString("the comment");
    } else if (in_.Accept("PRIMARY")) {
      in_.Expect("KEY");
      SetKey(Model::kPrimary, {column.name}, offset);
    } else if (in_.Accept("KEY")) {
      marked_keys_.push_back(column.name);
    } else if (in_.Accept("AUTO_INCREMENT")) {
      Once(column.auto_increment_start.has_value(), "AUTO_INCREMENT", offset);
      column.auto_increment_start = in_.Accept("(") ? ParseFirstNumber() : 1;
    } else if (in_.Accept("ON UPDATE")) {
      Once(column.on_update != nullptr, "ON UPDATE", offset);
      column.on_update = expressions_.ParseExpression(Precedence::kBitOr);
    } else if (in_.At("GENERATED") || in_.At("AS")) {
      Once(column.generated != nullptr, "AS", offset);
      ParseGenerated(column);
    } else {
      return false;
    }
    return true;
  }

  int64_t ParseFirstNumber() {
    const size_t offset = in_.offset();
    const uint64_t start = in_.ExpectCount("the first number");
    if (start > uint64_t{std::numeric_limits<int64_t>::max()}) {
      in_.FailAt(offset, ErrorCode::kInvalid, "the first number must fit a BIGINT");
    }
    in_.Expect(")");
    return static_cast<int64_t>(start);
  }

  // StarRocks writes the expression without parentheses.
  void ParseGenerated(ast::ColumnDefinition& column) {
    if (in_.Accept("GENERATED")) in_.Expect("ALWAYS");
    if (in_.At("AS IDENTITY")) {
      in_.Refuse(in_.offset(), "an IDENTITY column", "write AUTO_INCREMENT");
    }
    in_.Expect("AS");
    const size_t begin = in_.offset();
    column.generated = expressions_.ParseExpression(Precedence::kBitOr);
    column.generated_text = Parenthesized(expressions_.PortableTextFrom(begin));
    in_.Accept("STORED");
  }

  void ParseClauses() {
    while (AcceptClause()) {
    }
  }

  bool AcceptClause() {
    const size_t offset = in_.offset();
    for (const auto& [word, model] : kKeyModels) {
      if (!in_.Accept(word)) continue;
      in_.Expect("KEY");
      SetKey(model, in_.ExpectColumnList(), offset);
      return true;
    }
    if (in_.Accept("ROLLUP (")) {
      do {
        create_.rollups.push_back(ParseRollup(in_));
      } while (in_.Accept(","));
      in_.Expect(")");
      return true;
    }
    if (in_.Accept("ENGINE")) {
      in_.Accept("=");
      const std::string engine = in_.ExpectName("OLAP").text;
      if (!EqualsIgnoreCase(engine, "OLAP")) {
        in_.Refuse(offset, "the engine " + QuoteForMessage(engine), "remove ENGINE");
      }
    } else if (in_.Accept("COMMENT")) {
      Once(!create_.comment.empty(), "COMMENT", offset);
      in_.Accept("=");
      create_.comment = in_.ExpectString("the comment");
    } else if (in_.Accept("ORDER") || in_.Accept("CLUSTER")) {
      Once(!create_.order_by.empty(), "ORDER BY", offset);
      in_.Expect("BY");
      create_.order_by = in_.ExpectColumnList();
    } else if (auto partition_by = AcceptPartitionBy(in_)) {
      Once(create_.partition_by != nullptr, "PARTITION BY", offset);
      create_.partition_by = std::move(partition_by);
    } else if (in_.Accept("DISTRIBUTED")) {
      Once(create_.distribution.has_value(), "DISTRIBUTED BY", offset);
      create_.distribution = ParseDistribution(in_, offset);
    } else if (in_.Accept("PROPERTIES")) {
      ParseProperties(in_, create_.properties);
    } else {
      return false;
    }
    return true;
  }

  void SetKey(Model model, std::vector<ast::Identifier> columns, size_t offset) {
    // A PRIMARY KEY, which is what MySQL's tools look for, may be stated again with another model.
    const bool is_restated = has_key_constraint_ && create_.key->model == Model::kPrimary &&
                             (model == Model::kUnique || model == Model::kAggregate) &&
                             std::ranges::equal(create_.key->columns, columns, {},
                                                &ast::Identifier::text, &ast::Identifier::text);
    Once(create_.key && !is_restated, "the table's key", offset);
    create_.key = {model, std::move(columns)};
  }

  bool Aggregates() const {
    return std::ranges::any_of(create_.columns, [](const ast::ColumnDefinition& column) {
      return column.aggregation != Aggregation::kNone;
    });
  }

  void ImplyAggregateKey() {
    ast::KeyClause& key = create_.key.emplace(ast::KeyClause{Model::kAggregate, {}});
    for (const ast::ColumnDefinition& column : create_.columns) {
      if (column.aggregation == Aggregation::kNone) key.columns.push_back(column.name);
    }
  }

  // Columns marked KEY are the sort key, or else repeat the key clause.
  void ApplyMarkedKeys() {
    if (!create_.key)
      create_.key = {Aggregates() ? Model::kAggregate : Model::kDuplicate, marked_keys_};
    for (const ast::Identifier& marked : marked_keys_) {
      const auto is_marked = [&](const ast::Identifier& column) {
        return EqualsIgnoreCase(column.text, marked.text);
      };
      if (std::ranges::none_of(create_.key->columns, is_marked)) {
        in_.FailAt(marked.offset, ErrorCode::kInvalid,
                   fmt::format("column {} is marked KEY but is not in the table's key",
                               QuoteForMessage(marked.text)));
      }
    }
  }

  void Once(bool given_before, std::string_view what, size_t offset) const {
    if (given_before)
      in_.FailAt(offset, ErrorCode::kSyntax, fmt::format("{} is given twice", what));
  }

  TokenStream& in_;
  QueryParser& expressions_;
  ast::CreateTable& create_;
  std::vector<ast::Identifier> marked_keys_;
  bool has_key_constraint_ = false;
};

}  // namespace

void ParseProperties(TokenStream& in, std::vector<ast::Property>& properties) {
  in.Expect("(");
  while (!in.At(")")) {
    ast::Property& property = properties.emplace_back();
    property.name.offset = in.offset();
    property.name.text = in.ExpectString("a property's name");
    in.Expect("=");
    const bool bare = in.kind() == TokenKind::kNumber || in.At("TRUE") || in.At("FALSE");
    property.value = bare ? std::string(in.Take()) : in.ExpectString("the property's value");
    if (!in.Accept(",")) break;
  }
  in.Expect(")");
}

std::vector<ast::Identifier> ParseTableDefinition(TokenStream& in, QueryParser& expressions,
                                                  ast::CreateTable& create) {
  return TableParser(in, expressions, create).Run();
}

ast::ColumnDefinition ParseColumnDefinition(TokenStream& in, QueryParser& expressions,
                                            ast::Identifier name, bool& is_key) {
  ast::CreateTable alone;
  return TableParser(in, expressions, alone).ParseLoneColumn(std::move(name), is_key);
}

ast::Rollup ParseRollup(TokenStream& in) {
  ast::Rollup rollup;
  rollup.name = in.ExpectName("a rollup name");
  rollup.columns = in.ExpectColumnList();
  // Any rollup's rows can be had from the table itself.
  if (in.Accept("FROM")) in.ExpectName("a table or rollup name");
  static constexpr Refusal kRefused[] = {
      {"DUPLICATE KEY", "a key clause on a rollup", "list its sort columns first"},
      {"PROPERTIES", "PROPERTIES on a rollup", "remove them"},
  };
  in.RefuseAny(kRefused);
  return rollup;
}

ast::Distribution ParseDistribution(TokenStream& in, size_t offset) {
  ast::Distribution distribution;
  distribution.offset = offset;
  in.Expect("BY");
  if (in.Accept("HASH")) {
    distribution.hash_columns = in.ExpectColumnList();
  } else if (!in.Accept("RANDOM")) {
    in.Unexpected("HASH or RANDOM");
  }
  if (in.Accept("BUCKETS") && !in.Accept("AUTO")) {
    distribution.buckets = in.ExpectCount("a number of buckets, or AUTO");
  }
  return distribution;
}

}  // namespace stele
