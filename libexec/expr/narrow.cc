#include "libexec/expr/narrow.h"

#include <algorithm>
#include <unordered_map>

#include "libexec/expr/exact.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/function.h"
#include "libexec/expr/make_expr.h"

namespace stele {
namespace {

using MaybeBounds = std::optional<IntegerBounds>;

bool IsRingOperation(const Expr& expr) {
  const std::string_view name = FunctionName(expr);
  return IsExact(expr.type) && (name == "add" || name == "subtract" || name == "multiply");
}

bool IsRescaling(const Expr& expr) {
  return expr.kind == ExprKind::kCast && IsExact(expr.args[0]->type) && IsExact(expr.type) &&
         expr.type.id != TypeId::kBoolean;
}

bool IsResultOfCase(const Expr& expr, size_t arg) {
  return expr.kind == ExprKind::kCase && (arg % 2 == 1 || arg + 1 == expr.args.size());
}

MaybeBounds RescaleBounds(MaybeBounds bounds, int digits) {
  if (!bounds) return {};
  const auto min = Rescale(bounds->min, digits, Rounding::kDown);
  const auto max = Rescale(bounds->max, digits, Rounding::kUp);
  return min && max ? MaybeBounds({*min, *max}) : std::nullopt;
}

// The extremes of a sum, difference or product lie at the corners.
MaybeBounds CombineBounds(std::string_view name, IntegerBounds a, IntegerBounds b) {
  IntegerBounds result = {kInt128Max, kInt128Min};
  for (const Int128 x : {a.min, a.max}) {
    for (const Int128 y : {b.min, b.max}) {
      Int128 corner = 0;
      if (name == "add"        ? __builtin_add_overflow(x, y, &corner)
          : name == "subtract" ? __builtin_sub_overflow(x, y, &corner)
                               : __builtin_mul_overflow(x, y, &corner)) {
        return {};
      }
      result = {std::min(result.min, corner), std::max(result.max, corner)};
    }
  }
  return result;
}

class Narrower {
 public:
  explicit Narrower(const ColumnBounds& columns) : columns_(columns) {}

  // REQUIRES: an integer physical form.
  IntegerBounds Bounds(const Expr& expr) {
    const IntegerBounds limits = LimitsOf(expr.type);
    const IntegerBounds derived = Derived(expr).value_or(limits);
    return {std::clamp(derived.min, limits.min, limits.max),
            std::clamp(derived.max, limits.min, limits.max)};
  }

  // The same values at the same scale, perhaps as a DECIMAL of 18 digits.
  ExprPtr Narrowed(const ExprPtr& expr) {
    if (expr->args.empty()) return expr;
    ExprPtr& result = narrowed_[expr.get()];
    if (result == nullptr) result = Rewrite(expr);
    return result;
  }

 private:
  // Bounds on what the node computes before it meets the limits of its type.
  MaybeBounds Derived(const Expr& expr) {
    if (const auto known = derived_.find(&expr); known != derived_.end()) return known->second;
    const MaybeBounds bounds = Derive(expr);
    return derived_[&expr] = bounds;
  }

  MaybeBounds Derive(const Expr& expr) {
    const ExprList& args = expr.args;
    if (expr.kind == ExprKind::kColumn) return columns_(expr.column);
    if (expr.kind == ExprKind::kConstant) {
      const Int128 value = expr.value.is_null() ? 0 : expr.value.integer();
      return IntegerBounds{value, value};
    }
    if (IsRescaling(expr)) {
      return RescaleBounds(Bounds(*args[0]), expr.type.scale - args[0]->type.scale);
    }
    if (IsRingOperation(expr)) {
      const std::string_view name = FunctionName(expr);
      const int dropped =
          name == "multiply" ? args[0]->type.scale + args[1]->type.scale - expr.type.scale : 0;
      return RescaleBounds(CombineBounds(name, Bounds(*args[0]), Bounds(*args[1])), -dropped);
    }
    if (FunctionName(expr) == "negate") return CombineBounds("subtract", {0, 0}, Bounds(*args[0]));
    if (expr.kind != ExprKind::kCase) return {};
    IntegerBounds all = Bounds(*args.back());
    for (size_t then = 1; then < args.size(); then += 2) {
      const IntegerBounds branch = Bounds(*args[then]);
      all = {std::min(all.min, branch.min), std::max(all.max, branch.max)};
    }
    return all;
  }

  // The 64-bit DECIMAL that is proved to hold the node, if that would make it cheaper.
  std::optional<DataType> NarrowType(const Expr& expr) {
    const bool is_checked = expr.type.id == TypeId::kBigInt && IsRingOperation(expr);
    if ((expr.type.physical() != Physical::kInt128 && !is_checked) ||
        expr.type.scale > kMaxInt64DecimalPrecision) {
      return {};
    }
    const DataType type = DataType::Decimal(kMaxInt64DecimalPrecision, expr.type.scale);
    const MaybeBounds bounds = Derived(expr);
    return bounds && Contains(LimitsOf(type), *bounds) ? std::optional(type) : std::nullopt;
  }

  ExprPtr Rewrite(const ExprPtr& expr) {
    ExprList args;
    for (const ExprPtr& arg : expr->args) args.push_back(Narrowed(arg));
    const std::optional<DataType> narrow = NarrowType(*expr);
    const DataType type = narrow.value_or(expr->type);
    if (expr->kind == ExprKind::kCompare && args != expr->args) {
      return MakeCompare(expr->compare, args[0], args[1]);
    }
    // These two read either integer form, so their arguments may stay narrow.
    if (IsRingOperation(*expr) || IsRescaling(*expr)) {
      if (!narrow && args == expr->args) return expr;
      if (IsRingOperation(*expr)) return BoundCall(*expr->function, type, std::move(args));
      // A cast to an integer truncates, where one to a DECIMAL would round.
      return MakeCast(args[0], expr->type.is_decimal() ? type : expr->type);
    }
    for (size_t i = 0; i < args.size(); ++i) {
      args[i] = MakeCast(args[i], IsResultOfCase(*expr, i) ? type : expr->args[i]->type);
    }
    return expr->kind == ExprKind::kCase && narrow ? MakeCase(std::move(args))
                                                   : WithArgs(expr, std::move(args));
  }

  const ColumnBounds& columns_;
  std::unordered_map<const Expr*, MaybeBounds> derived_;
  std::unordered_map<const Expr*, ExprPtr> narrowed_;
};

}  // namespace

std::optional<IntegerBounds> BoundsOf(const ExprPtr& expr, const ColumnBounds& columns) {
  if (expr->type.is_text() || expr->type.is_floating()) return {};
  return Narrower(columns).Bounds(*expr);
}

ExprPtr NarrowArithmetic(const ExprPtr& expr, const ColumnBounds& columns) {
  ExprPtr narrowed = Narrower(columns).Narrowed(expr);
  return expr->type.is_decimal() ? narrowed : MakeCast(std::move(narrowed), expr->type);
}

}  // namespace stele
