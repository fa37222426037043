#include "libexec/sql/write_parser.h"

#include <utility>

#include "libexec/sql/partition_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

ast::Modify::Assignment ParseAssignment(TokenStream& in, QueryParser& queries) {
  if (in.At("(")) in.Refuse(in.offset(), "SET (a, b) = ...", "assign one column at a time");
  ast::Modify::Assignment assignment{std::make_unique<ast::Expression>(), nullptr};
  ast::Expression& column = *assignment.column;
  column.kind = ast::ExpressionKind::kColumn;
  column.offset = in.offset();
  column.text = in.ExpectName("a column name").text;
  while (in.Accept(".")) {
    column.qualifiers.push_back(
        std::exchange(column.text, in.ExpectNameAfterDot("a column name").text));
  }
  in.Expect("=");
  const size_t offset = in.offset();
  if (!in.At("DEFAULT (") && in.Accept("DEFAULT")) {
    assignment.value = std::make_unique<ast::Expression>();
    assignment.value->kind = ast::ExpressionKind::kDefault;
    assignment.value->offset = offset;
  } else {
    assignment.value = queries.ParseExpression();
  }
  return assignment;
}

void ParseTarget(TokenStream& in, ast::TableExpression& target) {
  target.offset = in.offset();
  target.source = in.ExpectObjectName();
  // The alias may stand on either side of the partitions.
  if (!in.At("SET")) target.alias = in.AcceptAlias();
  target.partitions = AcceptPartitionNames(in, target.temporary_partitions);
  if (target.alias.empty() && !in.At("SET")) target.alias = in.AcceptAlias();
}

}  // namespace

void ParseInsertTarget(TokenStream& in, ast::InsertTarget& target) {
  const size_t offset = in.offset();
  target.written_partitions = in.Accept("PARTITION ( * )") || in.Accept("PARTITIONS ( * )");
  if (!target.written_partitions) {
    target.partitions = AcceptPartitionNames(in, target.temporary_partitions);
  } else if (!target.overwrite) {
    in.FailAt(offset, ErrorCode::kSyntax, "PARTITION (*) goes only with INSERT OVERWRITE");
  }
  AcceptLabel(in, target);
}

void AcceptLabel(TokenStream& in, ast::InsertTarget& target) {
  // A WITH query may be called label, too.
  if (target.label || in.At("WITH LABEL AS") || in.At("WITH LABEL (")) return;
  if (!in.Accept("WITH LABEL")) return;
  const size_t offset = in.offset();
  target.label = in.kind() == TokenKind::kString
                     ? ast::Identifier{in.ExpectString("a label"), offset}
                     : in.ExpectName("a label");
}

bool AtModify(const TokenStream& in) {
  if (!in.At("WITH")) return in.At("UPDATE") || in.At("DELETE");
  size_t depth = 0;
  for (size_t ahead = 1; in.kind(ahead) != TokenKind::kEnd; ++ahead) {
    if (in.spelling(ahead) == "(") ++depth;
    if (in.spelling(ahead) != ")" || --depth != 0) continue;
    const std::string_view next = in.spelling(ahead + 1);
    if (next == "," || EqualsIgnoreCase(next, "AS")) continue;
    return EqualsIgnoreCase(next, "UPDATE") || EqualsIgnoreCase(next, "DELETE");
  }
  return false;
}

ast::Modify ParseModify(TokenStream& in, QueryParser& queries) {
  ast::Modify modify;
  modify.with = queries.ParseWith();
  size_t tables = 1;
  if (in.Accept("UPDATE")) {
    ParseTarget(in, modify.target);
    if (in.At(",") || in.At("JOIN") || in.At("INNER") || in.At("LEFT")) {
      in.Refuse(in.offset(), "a join before SET", "write UPDATE t SET ... FROM u WHERE ...");
    }
    in.Expect("SET");
    do {
      modify.assignments.push_back(ParseAssignment(in, queries));
    } while (in.Accept(","));
    if (in.Accept("FROM")) modify.others = queries.ParseTableList(tables);
  } else {
    in.Expect("DELETE");
    in.Expect("FROM");
    ParseTarget(in, modify.target);
    if (in.Accept("USING")) modify.others = queries.ParseTableList(tables);
  }
  if (in.Accept("WHERE")) modify.where = queries.ParseExpression();
  static constexpr Refusal kRefused[] = {
      {"ORDER BY", "ORDER BY in UPDATE or DELETE", "choose the rows in a subquery"},
      {"LIMIT", "LIMIT in UPDATE or DELETE", "choose the rows in a subquery"},
  };
  in.RefuseAny(kRefused);
  return modify;
}

ast::Truncate ParseTruncate(TokenStream& in) {
  ast::Truncate truncate;
  in.Accept("TABLE");
  truncate.table = in.ExpectObjectName();
  truncate.partitions = AcceptPartitionNames(in, truncate.temporary_partitions);
  if (in.At(",")) in.Refuse(in.offset(), "truncating several at once", "use BEGIN and COMMIT");
  return truncate;
}

std::optional<ast::TransactionControl> AcceptTransactionControl(TokenStream& in) {
  using Control = ast::TransactionControl;
  static constexpr std::pair<std::string_view, Control> kControls[] = {
      {"BEGIN", Control::kBegin},
      {"START TRANSACTION", Control::kBegin},
      {"COMMIT", Control::kCommit},
      {"ROLLBACK", Control::kRollback},
  };
  static constexpr Refusal kRefused[] = {
      {"AND CHAIN"},
      {"ISOLATION LEVEL", "", "transactions have snapshot isolation"},
      {"READ ONLY"},
      {"READ WRITE", "", "every transaction may write"},
      {"TO", "ROLLBACK TO SAVEPOINT"},
      {"WITH CONSISTENT SNAPSHOT", "", "every transaction has one"},
      {"WITH LABEL", "a label on a transaction", "label a lone INSERT"},
  };
  for (const auto& [phrase, control] : kControls) {
    if (!in.Accept(phrase)) continue;
    if (!in.Accept("WORK")) in.Accept("TRANSACTION");
    in.RefuseAny(kRefused);
    return control;
  }
  return std::nullopt;
}

}  // namespace stele
