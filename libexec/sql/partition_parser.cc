#include "libexec/sql/partition_parser.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "libexec/sql/partition_syntax.h"
#include "libexec/sql/table_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

using Form = ast::PartitionItem::Form;
using ValueKind = ast::PartitionValue::Kind;

ast::PartitionValue ParseValue(TokenStream& in) {
  const size_t offset = in.offset();
  if (in.Accept("MAXVALUE")) return {ValueKind::kMaxValue, "", offset};
  if (in.Accept("NULL")) return {ValueKind::kNull, "", offset};
  std::string text = in.Accept("-") ? "-" : "";
  if (in.kind() == TokenKind::kNumber || in.At("TRUE") || in.At("FALSE")) {
    text += in.Take();
  } else if (!text.empty()) {
    in.Unexpected("a number");
  } else {
    if (!in.Accept("DATE")) in.Accept("TIMESTAMP");
    text = in.ExpectString("a partition's value");
  }
  return {ValueKind::kLiteral, std::move(text), offset};
}

// One value needs no parentheses.
ast::PartitionTuple ParseTuple(TokenStream& in) {
  if (!in.Accept("(")) return {ParseValue(in)};
  ast::PartitionTuple tuple;
  do {
    tuple.push_back(ParseValue(in));
  } while (in.Accept(","));
  in.Expect(")");
  return tuple;
}

// p or (p, ...)
std::vector<ast::Identifier> ParseNames(TokenStream& in) {
  std::vector<ast::Identifier> names;
  const bool is_list = in.Accept("(");
  do {
    names.push_back(in.ExpectName("a partition name"));
    if (in.At("=")) in.Refuse(in.offset(), "PARTITION (column = value)", "name the partition");
  } while (is_list && in.Accept(","));
  if (is_list) in.Expect(")");
  return names;
}

void ParseStep(TokenStream& in, uint64_t& step, std::optional<ast::Identifier>& unit) {
  step = in.ExpectCount("the number of units in each partition");
  if (in.kind() != TokenKind::kWord || in.At("DISTRIBUTED") || in.At("BUCKETS") ||
      in.At("PROPERTIES")) {
    return;
  }
  const size_t offset = in.offset();
  unit = {std::string(in.Take()), offset};
}

void ParseItemOptions(TokenStream& in, ast::PartitionItem& item) {
  if (in.At("(")) ParseProperties(in, item.properties);
  if (const size_t offset = in.offset(); in.Accept("DISTRIBUTED")) {
    item.distribution = ParseDistribution(in, offset);
    item.buckets = item.distribution->buckets;
  } else if (in.Accept("BUCKETS")) {
    item.buckets = in.ExpectCount("a number of buckets");
  }
  if (in.Accept("PROPERTIES")) ParseProperties(in, item.properties);
}

// After PARTITION.
ast::PartitionItem ParseNamedItem(TokenStream& in) {
  ast::PartitionItem item;
  item.if_not_exists = in.Accept("IF NOT EXISTS");
  item.name = in.ExpectName("a partition name");
  if (in.At(",") || in.At(")") || in.kind() == TokenKind::kEnd) {
    in.Refuse(item.name.offset, "a default partition", "give it VALUES, or use AUTO PARTITION");
  }
  in.Expect("VALUES");
  if (in.Accept("LESS")) {
    in.Expect("THAN");
    item.tuples.push_back(ParseTuple(in));
  } else if (in.Accept("[")) {
    item.form = Form::kFixedRange;
    item.tuples.push_back(ParseTuple(in));
    in.Expect(",");
    item.tuples.push_back(ParseTuple(in));
    if (!in.Accept(")")) in.Unexpected("')', since a range leaves out its upper bound");
  } else if (in.Accept("IN")) {
    item.form = Form::kList;
    in.Expect("(");
    do {
      item.tuples.push_back(ParseTuple(in));
    } while (in.Accept(","));
    in.Expect(")");
  } else {
    in.Unexpected("LESS THAN, IN or '['");
  }
  ParseItemOptions(in, item);
  return item;
}

ast::PartitionItem ParseBatch(TokenStream& in, std::string_view expected) {
  ast::PartitionItem item;
  item.name.offset = in.offset();
  const bool is_doris = in.Accept("FROM");
  if (!is_doris && !in.Accept("START")) in.Unexpected(expected);
  item.form = is_doris ? Form::kFromTo : Form::kStartEnd;
  item.tuples.push_back(ParseTuple(in));
  in.Expect(is_doris ? "TO" : "END");
  item.tuples.push_back(ParseTuple(in));
  in.Expect(is_doris ? "INTERVAL" : "EVERY (");
  if (!is_doris) in.Accept("INTERVAL");
  ParseStep(in, item.step, item.unit);
  if (!is_doris) in.Expect(")");
  ParseItemOptions(in, item);
  return item;
}

ast::Identifier ParseQuotedUnit(TokenStream& in) {
  const size_t offset = in.offset();
  return {in.ExpectString("a unit such as 'day'"), offset};
}

void ParseFunction(TokenStream& in, ast::PartitionBy& by) {
  const size_t offset = in.offset();
  by.automatic = true;
  if (in.Accept("DATE_TRUNC (")) {
    const bool is_unit_first = in.kind() == TokenKind::kString;
    if (is_unit_first) {
      by.unit = ParseQuotedUnit(in);
      in.Expect(",");
    }
    by.columns.push_back(in.ExpectName("a column name"));
    if (!is_unit_first) {
      in.Expect(",");
      by.unit = ParseQuotedUnit(in);
    }
  } else if (in.Accept("TIME_SLICE (")) {
    by.columns.push_back(in.ExpectName("a column name"));
    in.Expect(", INTERVAL");
    ParseStep(in, by.step, by.unit);
    if (!by.unit) in.Unexpected("a unit such as DAY");
    if (in.Accept(",")) in.Expect("FLOOR");
  } else {
    in.Refuse(offset, fmt::format("partitioning by {}()", in.spelling()),
              "use date_trunc or time_slice, or partition by a generated column");
  }
  in.Expect(")");
}

// After a column, a parenthesis may open the partitions instead.
bool AtFunction(const TokenStream& in) {
  if (in.kind() != TokenKind::kWord || in.spelling(1) != "(") return false;
  return in.spelling(2) != ")" && !EqualsIgnoreCase(in.spelling(2), "PARTITION");
}

// Columns, or one function.
void ParsePartitionColumns(TokenStream& in, ast::PartitionBy& by) {
  do {
    if (by.unit || (AtFunction(in) && !by.columns.empty())) {
      in.Refuse(in.offset(), "partitioning by a function and other columns",
                "partition by a generated column and the others");
    }
    if (AtFunction(in)) {
      ParseFunction(in, by);
    } else {
      by.columns.push_back(in.ExpectName("a column name"));
    }
  } while (in.Accept(","));
}

void ParseModify(TokenStream& in, ast::PartitionChange& change) {
  if (!in.Accept("( * )")) change.names = ParseNames(in);
  if (in.Accept("SET")) {
    ParseProperties(in, change.item.properties);
    return;
  }
  if (!in.At("DISTRIBUTED") && !in.At("BUCKETS")) in.Unexpected("SET or DISTRIBUTED BY");
  ParseItemOptions(in, change.item);
}

void ParseReplace(TokenStream& in, ast::PartitionChange& change) {
  change.names = ParseNames(in);
  in.Expect("WITH TEMPORARY");
  if (!in.Accept("PARTITIONS")) in.Expect("PARTITION");
  change.new_names = ParseNames(in);
  change.force = in.Accept("FORCE");
  if (in.Accept("PROPERTIES")) ParseProperties(in, change.item.properties);
}

}  // namespace

std::shared_ptr<const ast::PartitionBy> AcceptPartitionBy(TokenStream& in) {
  auto by = std::make_shared<ast::PartitionBy>();
  by->offset = in.offset();
  by->automatic = in.Accept("AUTO PARTITION");
  if (!by->automatic && !in.Accept("PARTITION")) return nullptr;
  in.Expect("BY");
  if (in.At("HASH (") || in.At("KEY (")) {
    in.Refuse(in.offset(), "PARTITION BY HASH or KEY", "write DISTRIBUTED BY HASH");
  }
  by->is_list = in.Accept("LIST (");
  by->is_doris = by->is_list || in.Accept("RANGE (");
  const bool in_parentheses = by->is_doris || in.Accept("(");
  ParsePartitionColumns(in, *by);
  if (in_parentheses) in.Expect(")");
  if (!by->is_doris) {
    by->automatic = true;
    by->is_list = !by->unit;
  }
  if (!in.Accept("(")) return by;
  while (!in.At(")")) {
    by->items.push_back(in.Accept("PARTITION") ? ParseNamedItem(in)
                                               : ParseBatch(in, "PARTITION, FROM, START or ')'"));
    if (!in.Accept(",")) break;
  }
  if (!in.Accept(")")) in.Unexpected("',' or ')'");
  return by;
}

std::shared_ptr<const ast::PartitionChange> AcceptPartitionChange(TokenStream& in) {
  using Kind = ast::PartitionChange::Kind;
  static constexpr std::pair<std::string_view, Kind> kVerbs[] = {
      {"ADD", Kind::kAdd},       {"DROP", Kind::kDrop},       {"RENAME", Kind::kRename},
      {"MODIFY", Kind::kModify}, {"REPLACE", Kind::kReplace},
  };
  const auto* const verb =
      std::ranges::find_if(kVerbs, [&](const auto& entry) { return in.At(entry.first); });
  const bool is_temporary = EqualsIgnoreCase(in.spelling(1), "TEMPORARY");
  const std::string noun = ToUpper(in.spelling(is_temporary ? 2 : 1));
  if (verb == std::end(kVerbs) || (noun != "PARTITION" && noun != "PARTITIONS")) return nullptr;

  auto change = std::make_shared<ast::PartitionChange>();
  change->kind = verb->second;
  change->offset = in.offset();
  in.Take();
  if (change->kind == Kind::kAdd || change->kind == Kind::kDrop) {
    change->temporary = in.Accept("TEMPORARY");
  }
  const bool is_plural = in.Accept("PARTITIONS");
  if (!is_plural) in.Expect("PARTITION");
  switch (change->kind) {
    case Kind::kAdd:
      change->item = is_plural ? ParseBatch(in, "FROM or START") : ParseNamedItem(in);
      break;
    case Kind::kDrop:
      change->if_exists = in.Accept("IF EXISTS");
      if (in.At("START") || in.At("WHERE")) {
        if (is_plural) in.Refuse(in.offset(), "dropping partitions by their values", "name them");
      }
      change->names = ParseNames(in);
      change->force = in.Accept("FORCE");
      break;
    case Kind::kRename:
      change->names = {in.ExpectName("a partition name")};
      in.Accept("TO");
      change->new_names = {in.ExpectName("the new name")};
      break;
    case Kind::kModify:
      ParseModify(in, *change);
      break;
    case Kind::kReplace:
      ParseReplace(in, *change);
      break;
  }
  return change;
}

std::vector<ast::Identifier> AcceptPartitionNames(TokenStream& in, bool& temporary) {
  temporary = in.Accept("TEMPORARY");
  if (in.Accept("PARTITION") || in.Accept("PARTITIONS")) return ParseNames(in);
  if (temporary) in.Unexpected("PARTITION");
  return {};
}

}  // namespace stele
