#include "libexec/expr/expr_tree.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "libexec/expr/cast.h"
#include "libexec/expr/function.h"
#include "libexec/expr/make_expr.h"

namespace stele {
namespace {

// Whether a walk could reach an inner node twice. Trees without sharing then need no table.
bool MayRecur(const ExprPtr& expr) { return !expr->args.empty() && expr.use_count() > 1; }

// Visits each inner node once, and each leaf at least once.
template <typename Visit>
void Walk(const ExprPtr& expr, std::unordered_set<const Expr*>& seen, const Visit& visit) {
  visit(*expr);
  for (const ExprPtr& arg : expr->args) {
    if (!MayRecur(arg) || seen.insert(arg.get()).second) Walk(arg, seen, visit);
  }
}

bool SameTree(const ExprPtr& a, const ExprPtr& b,
              std::set<std::pair<const Expr*, const Expr*>>& seen) {
  if (a == b) return true;
  if (!SameNode(*a, *b)) return false;
  // A pair seen before was equal, or the whole comparison would have ended.
  if ((MayRecur(a) || MayRecur(b)) && !seen.emplace(a.get(), b.get()).second) return true;
  for (size_t i = 0; i < a->args.size(); ++i) {
    if (!SameTree(a->args[i], b->args[i], seen)) return false;
  }
  return true;
}

ExprPtr Replace(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement,
                std::unordered_map<const Expr*, ExprPtr>& done) {
  if (expr->kind == ExprKind::kColumn) {
    ExprPtr replaced = replacement(expr->column);
    return replaced != nullptr ? replaced : expr;
  }
  if (expr->args.empty()) return expr;
  ExprPtr& result = done[expr.get()];
  if (result != nullptr) return result;
  ExprList args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(Replace(arg, replacement, done));
  return result = WithArgs(expr, std::move(args));
}

// What an expression may come to. A value that is not a BOOLEAN counts as both TRUE and FALSE.
struct Outcomes {
  bool null = false;
  bool is_true = false;
  bool is_false = false;

  bool some_value() const { return is_true || is_false; }
  Outcomes Negated() const { return {null, is_false, is_true}; }
  void Add(Outcomes other) {
    null |= other.null;
    is_true |= other.is_true;
    is_false |= other.is_false;
  }
};

constexpr Outcomes kAnything = {true, true, true};
constexpr Outcomes kOnlyNull = {true, false, false};
constexpr Outcomes kNeverNull = {false, true, true};

class OutcomeAnalysis {
 public:
  // The columns that `is_chosen` picks have the outcomes `chosen`, and the rest `others`.
  OutcomeAnalysis(const std::function<bool(ColumnId)>& is_chosen, Outcomes chosen, Outcomes others)
      : is_chosen_(is_chosen), chosen_(chosen), others_(others) {}

  Outcomes Of(const ExprPtr& expr) {
    if (!MayRecur(expr)) return Analyze(*expr);
    if (const auto known = known_.find(expr.get()); known != known_.end()) return known->second;
    const Outcomes outcomes = Analyze(*expr);
    return known_[expr.get()] = outcomes;
  }

 private:
  Outcomes Analyze(const Expr& expr) {
    switch (expr.kind) {
      case ExprKind::kColumn:
        return is_chosen_(expr.column) ? chosen_ : others_;
      case ExprKind::kConstant:
        if (expr.value.is_null()) return kOnlyNull;
        if (expr.type.id != TypeId::kBoolean) return kNeverNull;
        return {false, expr.value.integer() != 0, expr.value.integer() == 0};
      case ExprKind::kCast:
        return Strict(expr.args, !CastAlwaysFits(expr.args[0]->type, expr.type));
      case ExprKind::kCompare:
        if (expr.compare != CompareOp::kNullSafeEqual) return Strict(expr.args, false);
        return NullSafeEqual(Of(expr.args[0]), Of(expr.args[1]));
      case ExprKind::kAnd:
        return Conjunction(expr.args, false);
      case ExprKind::kOr:
        return Conjunction(expr.args, true).Negated();
      case ExprKind::kNot:
        return Of(expr.args[0]).Negated();
      case ExprKind::kIsNull: {
        const Outcomes input = Of(expr.args[0]);
        return {false, input.null, input.some_value()};
      }
      case ExprKind::kIn:
        return Strict({expr.args.data(), 1}, Strict(expr.args, false).null);
      case ExprKind::kCase:
        return Case(expr.args);
      case ExprKind::kCall:
        break;
    }
    if (expr.function->nulls == NullRule::kOwn) return kAnything;
    return Strict(expr.args, expr.function->nulls == NullRule::kStrictOrMore);
  }

  static Outcomes NullSafeEqual(Outcomes a, Outcomes b) {
    return {false, (a.null && b.null) || (a.some_value() && b.some_value()), true};
  }

  Outcomes Strict(std::span<const ExprPtr> args, bool adds_nulls) {
    bool null = adds_nulls;
    for (const ExprPtr& arg : args) {
      const Outcomes outcomes = Of(arg);
      if (!outcomes.some_value()) return kOnlyNull;
      null |= outcomes.null;
    }
    return {null, true, true};
  }

  Outcomes Conjunction(std::span<const ExprPtr> terms, bool negate_terms) {
    Outcomes all = {false, true, false};
    for (const ExprPtr& term : terms) {
      const Outcomes next = negate_terms ? Of(term).Negated() : Of(term);
      all = {(all.null && (next.null || next.is_true)) || (all.is_true && next.null),
             all.is_true && next.is_true, all.is_false || next.is_false};
    }
    return all;
  }

  Outcomes Case(std::span<const ExprPtr> args) {
    Outcomes result;
    for (; args.size() > 1; args = args.subspan(2)) {
      const Outcomes when = Of(args[0]);
      if (!when.is_true) continue;
      Outcomes then = Of(args[1]);
      // The shape of coalesce: WHEN x IS NOT NULL THEN x.
      const Expr& test = *args[0];
      if (test.kind == ExprKind::kNot && test.args[0]->kind == ExprKind::kIsNull &&
          test.args[0]->args[0] == args[1]) {
        then.null = false;
      }
      result.Add(then);
      if (!when.null && !when.is_false) return result;
    }
    result.Add(Of(args[0]));
    return result;
  }

  const std::function<bool(ColumnId)>& is_chosen_;
  Outcomes chosen_;
  Outcomes others_;
  std::unordered_map<const Expr*, Outcomes> known_;
};

}  // namespace

bool SameNode(const Expr& a, const Expr& b) {
  if (a.function != nullptr && a.function->is_volatile) return &a == &b;
  return a.kind == b.kind && a.type == b.type && a.column == b.column && a.compare == b.compare &&
         a.function == b.function && a.args.size() == b.args.size() && a.value == b.value &&
         (!a.value.is_real() || std::signbit(a.value.real()) == std::signbit(b.value.real()));
}

bool SameExpr(const ExprPtr& a, const ExprPtr& b) {
  std::set<std::pair<const Expr*, const Expr*>> seen;
  return SameTree(a, b, seen);
}

std::vector<ColumnId> ColumnsOf(const ExprPtr& expr) {
  std::vector<ColumnId> columns;
  std::unordered_set<const Expr*> seen;
  Walk(expr, seen, [&](const Expr& node) {
    if (node.kind == ExprKind::kColumn) columns.push_back(node.column);
  });
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

std::vector<ExprPtr> Conjuncts(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kAnd) return expr->args;
  if (expr->kind == ExprKind::kConstant && expr->value == Value::Integer(1)) return {};
  return {expr};
}

ExprPtr WithArgs(const ExprPtr& expr, std::vector<ExprPtr> args) {
  if (args == expr->args) return expr;
  switch (expr->kind) {
    case ExprKind::kCast:
      return MakeCast(args[0], expr->type);
    case ExprKind::kCompare:
      return MakeCompare(expr->compare, args[0], args[1]);
    case ExprKind::kAnd:
      return MakeAnd(std::move(args));
    case ExprKind::kOr:
      return MakeOr(std::move(args));
    case ExprKind::kNot:
      return MakeNot(args[0]);
    case ExprKind::kCase:
      return MakeCase(std::move(args));
    case ExprKind::kCall:
      return BoundCall(*expr->function, expr->type, std::move(args));
    default:
      return Fold({.kind = expr->kind, .type = expr->type, .args = std::move(args), .value = {}});
  }
}

ExprPtr ReplaceColumns(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement) {
  std::unordered_map<const Expr*, ExprPtr> done;
  return Replace(expr, replacement, done);
}

bool IsVolatile(const ExprPtr& expr) {
  bool found = false;
  std::unordered_set<const Expr*> seen;
  Walk(expr, seen,
       [&](const Expr& node) { found |= node.function != nullptr && node.function->is_volatile; });
  return found;
}

bool IsNullOnNulls(const ExprPtr& expr, const std::function<bool(ColumnId)>& is_null) {
  return !OutcomeAnalysis(is_null, kOnlyNull, kAnything).Of(expr).some_value();
}

bool RejectsNulls(const ExprPtr& condition, const std::function<bool(ColumnId)>& is_null) {
  return !OutcomeAnalysis(is_null, kOnlyNull, kAnything).Of(condition).is_true;
}

bool MayBeNull(const ExprPtr& expr, const std::function<bool(ColumnId)>& may_be_null) {
  return OutcomeAnalysis(may_be_null, kAnything, kNeverNull).Of(expr).null;
}

std::string_view FunctionName(const Expr& expr) {
  return expr.kind == ExprKind::kCall ? expr.function->name : std::string_view();
}

}  // namespace stele
