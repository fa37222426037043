// Literals, names and the plain operators.

#include <algorithm>
#include <set>

#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/literals.h"
#include "libexec/plan/binder/query_binder.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

template <typename Map>
std::string NearestKey(const std::string& name, const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return DidYouMean(name, keys);
}

ExprPtr MakeSimpleCase(const std::vector<ExprPtr>& args) {
  std::vector<ExprPtr> searched(args.begin() + 1, args.end());
  for (size_t i = 0; i + 1 < searched.size(); i += 2) {
    searched[i] = MakeCompare(CompareOp::kEqual, args[0], searched[i]);
  }
  return MakeCase(std::move(searched));
}

// For the kinds that need nothing but their bound arguments.
ExprPtr Combine(const ast::Expression& syntax, std::vector<ExprPtr> args) {
  using Kind = ast::ExpressionKind;
  switch (syntax.kind) {
    case Kind::kCast:
      return MakeCast(args[0], syntax.type);
    case Kind::kNot:
      return MakeNot(MakeCondition(args[0]));
    case Kind::kIsNull:
      return MakeIsNull(args[0]);
    case Kind::kIsTrue:
      return MakeCompare(CompareOp::kNullSafeEqual, MakeCondition(args[0]), MakeBoolean(true));
    case Kind::kBetween:
      return MakeAnd({MakeCompare(CompareOp::kGreaterEqual, args[0], args[1]),
                      MakeCompare(CompareOp::kLessEqual, args[0], args[2])});
    case Kind::kSimpleCase:
      return MakeSimpleCase(args);
    default:
      Ensure(syntax.kind == Kind::kCase, "every kind of expression is bound");
      for (size_t i = 0; i + 1 < args.size(); i += 2) args[i] = MakeCondition(args[i]);
      return MakeCase(std::move(args));
  }
}

}  // namespace

ExprPtr QueryBinder::Bind(const ast::Expression& syntax, const Frame& frame) {
  const Descent descent(*this, 1);
  builder_.Spend(1);
  if (ExprPtr group = MatchGroup(syntax, frame)) return group;
  switch (syntax.kind) {
    case Kind::kColumn:
      return BindColumn(syntax, frame);
    case Kind::kCall:
      return BindCall(syntax, frame);
    case Kind::kWindow:
      return BindWindow(syntax, frame);
    case Kind::kAnd:
    case Kind::kOr:
      return BindLogical(syntax, frame);
    case Kind::kCompare:
      return BindComparison(syntax, frame);
    case Kind::kInList:
      return BindInList(syntax, frame);
    case Kind::kExists:
    case Kind::kAny:
      return BindMark(syntax, frame);
    case Kind::kSubquery:
      return BindScalarSubquery(syntax, frame);
    case Kind::kCast:
    case Kind::kNot:
    case Kind::kIsNull:
    case Kind::kIsTrue:
    case Kind::kBetween:
    case Kind::kCase:
    case Kind::kSimpleCase: {
      Exprs args = BindArguments(syntax, frame);
      return At(syntax.offset, [&] { return Combine(syntax, std::move(args)); });
    }
    default:
      return At(syntax.offset, [&] { return BindLeaf(syntax); });
  }
}

ExprPtr QueryBinder::BindLeaf(const ast::Expression& syntax) const {
  const std::string& text = syntax.text;
  switch (syntax.kind) {
    case Kind::kNull:
      return MakeNull();
    case Kind::kBoolean:
      return MakeBoolean(text == "1");
    case Kind::kNumber:
      return MakeNumberLiteral(text);
    case Kind::kString:
      return MakeConstant(Value::Text(text), DataType::String());
    case Kind::kTypedLiteral:
      return MakeTypedLiteral(text, syntax.type);
    case Kind::kParameter: {
      if (!open_views_.empty()) {
        Fail(ErrorCode::kInvalid, "a view cannot hold the parameter :{}; write its value", text);
      }
      const auto found = context_.parameters.find(text);
      if (found == context_.parameters.end()) {
        const std::string nearest = NearestKey(text, context_.parameters);
        Fail(ErrorCode::kNotFound, "the parameter :{} has no value{}", text,
             nearest.empty() ? fmt::format("; give it one with --param {}=VALUE", text) : nearest);
      }
      return MakeConstant(Value::Text(found->second), DataType::String());
    }
    case Kind::kVariable: {
      if (const Caller* const caller = Caller::Current()) {
        const auto own = caller->Variable(text, !syntax.qualifiers.empty());
        if (own) return MakeConstant(own->value, own->type);
      }
      const auto found = context_.variables.find(text);
      if (found == context_.variables.end()) {
        Fail(ErrorCode::kNotFound, "unknown variable {}{}", QuoteForMessage(text),
             NearestKey(text, context_.variables));
      }
      return MakeConstant(found->second.value, found->second.type);
    }
    case Kind::kDefault:
      Fail(ErrorCode::kInvalid, "DEFAULT can stand only in INSERT ... VALUES");
    case Kind::kStar:
      Fail(ErrorCode::kInvalid, "a star can stand only by itself in a select list");
    case Kind::kInterval:
      Fail(ErrorCode::kInvalid, "an INTERVAL can only be added to a date or subtracted from one");
    default:
      Ensure(syntax.kind == Kind::kRow, "every kind of expression is bound");
      Fail(ErrorCode::kInvalid, "a row of values can stand only in a comparison or IN");
  }
}

ExprPtr QueryBinder::BindCondition(const ast::Expression& syntax, const Frame& frame) {
  ExprPtr bound = Bind(syntax, frame);
  return At(syntax.offset, [&] { return MakeCondition(std::move(bound)); });
}

QueryBinder::Exprs QueryBinder::BindArguments(const ast::Expression& syntax, const Frame& frame) {
  Exprs args;
  args.reserve(syntax.args.size());
  for (const ast::ExpressionPtr& arg : syntax.args) args.push_back(Bind(*arg, frame));
  return args;
}

ExprPtr QueryBinder::BindLogical(const ast::Expression& syntax, const Frame& frame) {
  Exprs terms = BindArguments(syntax, frame);
  const auto is_text = [](const ExprPtr& term) { return term->type.is_text(); };
  if (syntax.text == "||" && std::ranges::any_of(terms, is_text)) {
    FailAt(syntax.offset, ErrorCode::kInvalid,
           "|| means OR; to join text, use concat() or SET sql_mode = 'PIPES_AS_CONCAT'");
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = At(syntax.args[i]->offset, [&] { return MakeCondition(terms[i]); });
  }
  return syntax.kind == Kind::kAnd ? MakeAnd(std::move(terms)) : MakeOr(std::move(terms));
}

std::vector<std::string> QueryBinder::QualifiersOf(const ast::Expression& syntax,
                                                   const Frame& frame) {
  std::vector<std::string> qualifiers = syntax.qualifiers;
  if (qualifiers.empty()) return qualifiers;
  for (const Frame* level = &frame; level != nullptr; level = level->outer.frame) {
    if (!level->scope->Find(qualifiers, syntax.text).empty()) return qualifiers;
  }
  std::set<std::string_view> spellings;
  for (const Frame* level = &frame; level != nullptr; level = level->outer.frame) {
    for (const ScopeColumn& column : level->scope->columns()) {
      if (EqualsIgnoreCase(column.table, qualifiers.back())) spellings.insert(column.table);
    }
  }
  if (spellings.size() == 1) qualifiers.back() = *spellings.begin();
  return qualifiers;
}

// In each query from the innermost outwards, a FROM column comes before a result column's alias,
// unless grouping has put the FROM column out of reach.
ExprPtr QueryBinder::BindColumn(const ast::Expression& syntax, const Frame& frame) {
  const std::vector<std::string> qualifiers = QualifiersOf(syntax, frame);
  for (const Frame* level = &frame; level != nullptr; level = level->outer.frame) {
    const std::vector<const ScopeColumn*> found = level->scope->Find(qualifiers, syntax.text);
    const bool usable = found.size() == 1 && (level->grouping == nullptr ||
                                              level->grouping->columns.contains(found[0]->id));
    if (const Item* item = usable ? nullptr : FindAlias(syntax, *level)) {
      if (item->has_window && level->windowing == nullptr) {
        FailAt(syntax.offset, ErrorCode::kInvalid,
               "{} is the result of a window function, which cannot stand in {}",
               QuoteForMessage(syntax.text), level->clause);
      }
      if (item->bound != nullptr) return item->bound;
      if (level == &frame) return BindItem(*item, frame);
    }
    if (found.size() == 1) return ReadColumn(*found[0], *level, syntax.offset);
    if (found.empty()) continue;
    const std::string remedy =
        found[0]->table == found[1]->table || found[0]->table.empty() || found[1]->table.empty()
            ? "give the tables or columns aliases"
            : fmt::format("write {0}.{2} or {1}.{2}", found[0]->table, found[1]->table,
                          syntax.text);
    FailAt(syntax.offset, ErrorCode::kInvalid, "column {} is ambiguous; {}",
           QuoteForMessage(syntax.text), remedy);
  }
  if (ExprPtr aliased = BindEarlierAlias(syntax, frame)) return aliased;
  FailUnknownColumn(syntax, frame);
}

ExprPtr QueryBinder::ReadColumn(const ScopeColumn& column, const Frame& frame,
                                size_t offset) const {
  if (frame.grouping == nullptr) return builder_.Read(column.id);
  const auto group = frame.grouping->columns.find(column.id);
  if (group != frame.grouping->columns.end()) return builder_.Read(group->second);
  frame.grouping->strays.try_emplace(column.id, ast::Identifier{column.name, offset});
  return builder_.Read(column.id);
}

void QueryBinder::FailUnknownColumn(const ast::Expression& syntax, const Frame& frame) const {
  const std::vector<std::string> qualifiers = QualifiersOf(syntax, frame);
  std::vector<std::string> tables;
  std::vector<std::string> names;
  for (const Frame* level = &frame; level != nullptr; level = level->outer.frame) {
    for (const ScopeColumn& column : level->scope->columns()) {
      if (tables.empty() || tables.back() != column.table) tables.push_back(column.table);
      if (column.IsUnder(qualifiers)) names.push_back(column.name);
    }
    if (!syntax.qualifiers.empty()) continue;
    if (level == &frame) {
      for (const Item& item : frame.earlier) names.push_back(item.name);
    }
    if (level->aliases == nullptr) continue;
    for (const Item& item : level->aliases->items) names.push_back(item.name);
  }
  if (syntax.qualifiers.empty()) {
    FailAt(syntax.offset, ErrorCode::kNotFound, "unknown column {}{}", QuoteForMessage(syntax.text),
           DidYouMean(syntax.text, names));
  }
  const std::string& table = syntax.qualifiers.back();
  const std::string written =
      QuoteForMessage(syntax.qualifiers.size() == 1 ? table : syntax.qualifiers[0] + "." + table);
  if (names.empty()) {
    FailAt(syntax.offset, ErrorCode::kNotFound, "no table or alias {} can be seen from {}{}",
           written, frame.clause, DidYouMean(table, tables));
  }
  FailAt(syntax.offset, ErrorCode::kNotFound, "unknown column {} in {}{}",
         QuoteForMessage(syntax.text), written, DidYouMean(syntax.text, names));
}

}  // namespace stele
