// The operands of expressions: literals, names, CASE, and calls with their special forms.

#include <algorithm>

#include "libexec/sql/own_catalog.h"
#include "libexec/sql/placeholders.h"
#include "libexec/sql/query_parser.h"
#include "libexec/sql/type_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr std::string_view kTimeUnits[] = {"year",        "quarter",    "month",  "week",
                                           "day",         "hour",       "minute", "second",
                                           "millisecond", "microsecond"};

// What EXTRACT takes besides the units, and the function for each.
constexpr std::pair<std::string_view, std::string_view> kExtractFields[] = {
    {"DAYOFWEEK", "dayofweek"},   {"DAYOFYEAR", "dayofyear"},  {"DOW", "dayofweek"},
    {"EPOCH", "epoch"},           {"ISODOW", "dayofweek_iso"}, {"DOY", "dayofyear"},
    {"DAYOFMONTH", "dayofmonth"}, {"WEEKOFYEAR", "weekofyear"}};

constexpr std::string_view kCallsWithoutParentheses[] = {
    "CURRENT_DATE", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP"};
constexpr std::string_view kReservedFunctionNames[] = {"LEFT (",   "RIGHT (", "LIKE (",
                                                       "REGEXP (", "RLIKE (", "XOR ("};

// Takes the plural too. Empty when the word is no unit.
std::string TimeUnitNamed(std::string_view word) {
  std::string unit = ToLower(word);
  if (unit.ends_with('s')) unit.pop_back();
  return std::ranges::find(kTimeUnits, unit) == std::end(kTimeUnits) ? "" : unit;
}

}  // namespace

ast::ExpressionPtr QueryParser::ParsePrimary() {
  const size_t offset = in_.offset();
  if (ExpressionPtr literal = AcceptLiteral()) return literal;
  if (in_.Accept("(")) {
    Expressions list = ParseInParentheses();
    return list.size() == 1 ? std::move(list[0]) : NodeOver(Kind::kRow, offset, std::move(list));
  }
  if (in_.Accept("ROW (")) return NodeOver(Kind::kRow, offset, ParseInParentheses());
  if (in_.Accept("ARRAY [") || in_.Accept("[")) {
    ExpressionPtr array = Call("json_array", offset);
    while (!in_.At("]")) {
      AddArgument(*array, ParseExpression());
      if (!in_.Accept(",")) break;
    }
    if (in_.At("FOR")) in_.Refuse(offset, "a list comprehension");
    in_.Expect("]");
    return array;
  }
  if (in_.Accept("{")) {
    ExpressionPtr object = Call("json_object", offset);
    while (!in_.At("}")) {
      const size_t key = in_.offset();
      AddArgument(*object, in_.AtName() ? Leaf(Kind::kString, key, in_.ExpectName("a key").text)
                                        : ParseExpression());
      if (in_.kind() == TokenKind::kParameter) in_.Unexpected("a space after the colon");
      in_.Expect(":");
      AddArgument(*object, ParseExpression());
      if (!in_.Accept(",")) break;
    }
    in_.Expect("}");
    return object;
  }
  if (in_.Accept("CASE")) return ParseCase(offset);
  if (in_.Accept("INTERVAL")) return ParseInterval(offset);
  if (in_.Accept("EXISTS")) {
    ExpressionPtr exists = ParseSubquery();
    exists->kind = Kind::kExists;
    exists->offset = offset;
    return exists;
  }
  if (in_.Accept("@@")) {
    const bool is_global =
        !in_.Accept("SESSION .") && !in_.Accept("LOCAL .") && in_.Accept("GLOBAL .");
    ExpressionPtr variable =
        Leaf(Kind::kVariable, offset, ToLower(in_.ExpectNameAfterDot("a variable").text));
    if (is_global) variable->qualifiers.emplace_back("global");
    return variable;
  }
  const auto at = [&](std::string_view phrase) { return in_.At(phrase); };
  if (in_.spelling(1) == "(" && (in_.AtName() || std::ranges::any_of(kReservedFunctionNames, at))) {
    return ParseCall();
  }
  if (std::ranges::any_of(kCallsWithoutParentheses, at)) return Call(ToLower(in_.Take()), offset);
  if (in_.At("CURRENT_TIME")) in_.Refuse(offset, ToUpper(in_.spelling()));
  if (!in_.AtName()) in_.Unexpected("an expression");
  if (in_.spelling().starts_with("$$")) in_.Refuse(offset, "a string between $$", "use quotes");
  return ParseColumn();
}

ast::ExpressionPtr QueryParser::AcceptLiteral() {
  const size_t offset = in_.offset();
  switch (in_.kind()) {
    case TokenKind::kNumber: {
      std::string digits(in_.Take());
      std::erase(digits, '_');
      return Leaf(Kind::kNumber, offset, std::move(digits));
    }
    case TokenKind::kString:
      return Leaf(Kind::kString, offset, Unquote(in_.Take()));
    case TokenKind::kParameter:
      return Leaf(Kind::kParameter, offset, std::string(in_.Take().substr(1)));
    default:
      break;
  }
  if (options_.placeholders != nullptr && in_.Accept("?")) {
    const PlaceholderValue& value = options_.placeholders->At(offset);
    ExpressionPtr literal = Leaf(value.kind, offset, value.text);
    literal->type = value.type;
    return literal;
  }
  if (in_.Accept("NULL")) return Leaf(Kind::kNull, offset);
  if (in_.Accept("TRUE")) return Leaf(Kind::kBoolean, offset, "1");
  if (in_.Accept("FALSE")) return Leaf(Kind::kBoolean, offset, "0");
  if (in_.kind(1) != TokenKind::kString || !IsTypeName(in_.spelling()) || in_.At("INTERVAL")) {
    return nullptr;
  }
  ExpressionPtr literal = Leaf(Kind::kTypedLiteral, offset);
  literal->type = ParseCastType(in_);
  literal->text = Unquote(in_.Take());
  return literal;
}

ast::ExpressionPtr QueryParser::ParseColumn() {
  const size_t offset = in_.offset();
  ExpressionPtr column = Leaf(Kind::kColumn, offset, in_.ExpectName("a column name").text);
  while (column->kind == Kind::kColumn && in_.Accept(".")) {
    if (column->qualifiers.size() == 2) {
      if (!IsOwnCatalog(column->qualifiers[0])) {
        in_.Refuse(offset, "a catalog name", "write database.table.column");
      }
      column->qualifiers.erase(column->qualifiers.begin());
    }
    column->qualifiers.push_back(std::exchange(column->text, ""));
    if (in_.Accept("*")) {
      column->kind = Kind::kStar;
    } else {
      column->text = in_.ExpectNameAfterDot("a column name").text;
      if (in_.At("(")) in_.Refuse(offset, "a call after a dot", "write function(value)");
    }
  }
  return column;
}

ast::ExpressionPtr QueryParser::ParseCase(size_t offset) {
  ExpressionPtr node = in_.At("WHEN") ? Leaf(Kind::kCase, offset)
                                      : Node(Kind::kSimpleCase, offset, ParseExpression());
  in_.Expect("WHEN");
  do {
    AddArgument(*node, ParseExpression());
    in_.Expect("THEN");
    AddArgument(*node, ParseExpression());
  } while (in_.Accept("WHEN"));
  AddArgument(*node, in_.Accept("ELSE") ? ParseExpression() : Leaf(Kind::kNull, offset));
  in_.Expect("END");
  return node;
}

ast::ExpressionPtr QueryParser::ParseInterval(size_t offset) {
  ExpressionPtr interval;
  if (in_.kind() == TokenKind::kString) {
    interval = Node(Kind::kInterval, offset, AcceptLiteral());
    // INTERVAL '3 days'
    std::string& amount = interval->args[0]->text;
    if (const size_t space = amount.rfind(' '); space != std::string::npos) {
      interval->text = TimeUnitNamed(amount.substr(space + 1));
      if (!interval->text.empty()) {
        amount.resize(space);
        if (amount.find_first_not_of("+-. 0123456789") != std::string::npos) {
          in_.Refuse(offset, "an interval of several units", "add one for each unit");
        }
        return interval;
      }
    }
  } else {
    interval = Node(Kind::kInterval, offset, ParseExpression(Precedence::kBitOr));
  }
  interval->text = ParseTimeUnit();
  if (in_.Accept("(")) {
    in_.ExpectCount("the number of digits");
    in_.Expect(")");
  }
  if (in_.At("TO")) in_.Refuse(offset, "an interval of several units", "add one for each unit");
  return interval;
}

std::string QueryParser::ParseTimeUnit() {
  const std::string_view word = in_.spelling();
  if (std::string unit = TimeUnitNamed(word); !unit.empty()) {
    in_.Take();
    return unit;
  }
  if (!TimeUnitNamed(word.substr(0, word.find('_'))).empty()) {
    in_.Refuse(in_.offset(), "the unit " + ToUpper(word));
  }
  std::vector<std::string> units;
  for (const std::string_view unit : kTimeUnits) units.push_back(ToUpper(unit));
  in_.Unexpected("a unit of time, such as DAY" + DidYouMean(word, units));
}

ast::ExpressionPtr QueryParser::ParseCall() {
  using Form = ExpressionPtr (QueryParser::*)(size_t);
  static constexpr std::pair<std::string_view, Form> kSpecialForms[] = {
      {"cast", &QueryParser::ParseCast},
      {"convert", &QueryParser::ParseCast},
      {"extract", &QueryParser::ParseExtract},
      {"position", &QueryParser::ParsePosition},
      {"substr", &QueryParser::ParseSubstring},
      {"substring", &QueryParser::ParseSubstring},
      {"time_slice", &QueryParser::ParseTimeSlice},
      {"timestampadd", &QueryParser::ParseTimestampAdd},
      {"timestampdiff", &QueryParser::ParseTimestampDiff},
      {"trim", &QueryParser::ParseTrim},
      {"try_cast", &QueryParser::ParseCast},
  };
  const size_t offset = in_.offset();
  std::string name = ToLower(in_.ExpectNameAfterDot("a function").text);
  in_.Expect("(");
  const auto* form = std::ranges::find_if(
      kSpecialForms, [&](const auto& candidate) { return candidate.first == name; });
  ExpressionPtr call = form == std::end(kSpecialForms) ? ParseArguments(std::move(name), offset)
                                                       : (this->*form->second)(offset);
  const std::optional<bool> ignore_nulls = AcceptIgnoreNulls();
  in_.Expect(")");
  if (call->kind == Kind::kCall) {
    AcceptWithinGroup(*call);
    AcceptFilter(*call);
  }
  return AcceptOver(std::move(call), ignore_nulls);
}

ast::ExpressionPtr QueryParser::ParseArguments(std::string name, size_t offset) {
  if (name == "columns") in_.Refuse(offset, "COLUMNS(...)", "list the columns");
  ExpressionPtr call = Leaf(Kind::kCall, offset, std::move(name));
  if (in_.At(")") || (call->text == "count" && (in_.Accept("*") || in_.Accept("ALL *")))) {
    return call;
  }
  call->distinct = in_.Accept("DISTINCT");
  if (!call->distinct) in_.Accept("ALL");
  do {
    AddArgument(*call, ParseExpression());
  } while (in_.Accept(","));
  ParseListOrder(*call);
  return call;
}

ast::ExpressionPtr QueryParser::ParseCast(size_t offset) {
  ExpressionPtr cast = Node(Kind::kCast, offset, ParseExpression());
  if (in_.At("USING")) in_.Refuse(in_.offset(), "CONVERT ... USING", "text is always UTF-8");
  if (!in_.Accept(",")) in_.Expect("AS");
  cast->type = ParseCastType(in_);
  return cast;
}

ast::ExpressionPtr QueryParser::ParseExtract(size_t offset) {
  if (in_.kind() == TokenKind::kString) {
    ExpressionPtr part = AcceptLiteral();
    in_.Expect("FROM");
    return Call("date_part", offset, std::move(part), ParseExpression());
  }
  const auto* field = std::ranges::find_if(
      kExtractFields, [&](const auto& candidate) { return in_.Accept(candidate.first); });
  const std::string function =
      field == std::end(kExtractFields) ? ParseTimeUnit() : std::string(field->second);
  in_.Expect("FROM");
  return Call(function, offset, ParseExpression());
}

ast::ExpressionPtr QueryParser::ParsePosition(size_t offset) {
  ExpressionPtr call = Call("locate", offset, ParseExpression(Precedence::kBitOr));
  if (!in_.Accept(",")) in_.Expect("IN");
  AddArgument(*call, ParseExpression());
  return call;
}

ast::ExpressionPtr QueryParser::ParseSubstring(size_t offset) {
  ExpressionPtr call = Call("substring", offset, ParseExpression());
  if (in_.At("FOR")) {
    AddArgument(*call, Leaf(Kind::kNumber, offset, "1"));
  } else {
    if (!in_.Accept(",")) in_.Expect("FROM");
    AddArgument(*call, ParseExpression());
  }
  if (in_.Accept(",") || in_.Accept("FOR")) AddArgument(*call, ParseExpression());
  return call;
}

ast::ExpressionPtr QueryParser::ParseTimestampAdd(size_t offset) {
  ExpressionPtr interval = Leaf(Kind::kInterval, offset, ParseTimeUnit());
  in_.Expect(",");
  AddArgument(*interval, ParseExpression());
  in_.Expect(",");
  return Call("add", offset, ParseExpression(), std::move(interval));
}

ast::ExpressionPtr QueryParser::ParseTrim(size_t offset) {
  std::string_view function = "trim";
  if (in_.Accept("LEADING")) {
    function = "ltrim";
  } else if (in_.Accept("TRAILING")) {
    function = "rtrim";
  } else {
    in_.Accept("BOTH");
  }
  if (in_.Accept("FROM")) return Call(function, offset, ParseExpression());
  ExpressionPtr first = ParseExpression();
  if (in_.Accept("FROM")) return Call(function, offset, ParseExpression(), std::move(first));
  if (in_.Accept(",")) return Call(function, offset, std::move(first), ParseExpression());
  return Call(function, offset, std::move(first));
}

}  // namespace stele
