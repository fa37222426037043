#include <array>
#include <span>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/function.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

// Shared nodes are printed at each use, so the whole text could be exponentially long.
constexpr size_t kMaxTextBytes = 8192;

constexpr std::array<std::string_view, 7> kCompareSigns = {
    " = ", " <> ", " < ", " <= ", " > ", " >= ", " <=> "};

// The sign of a call that is written between its two arguments, whose signature is "a SIGN b".
std::string_view InfixSign(const Expr& expr) {
  if (expr.kind != ExprKind::kCall || expr.args.size() != 2) return {};
  const std::string_view signature = expr.function->signature;
  if (!signature.starts_with("a ")) return {};
  return signature.substr(1, signature.find(' ', 2));
}

class ExprPrinter {
 public:
  explicit ExprPrinter(const std::function<std::string(ColumnId)>& column_name)
      : column_name_(column_name) {}

  std::string Finish() { return IsFull() ? text_ + "..." : text_; }

  void Print(const Expr& expr) {
    const std::span<const ExprPtr> args = expr.args;
    switch (expr.kind) {
      case ExprKind::kColumn:
        return Add(column_name_(expr.column));
      case ExprKind::kConstant:
        return PrintConstant(expr);
      case ExprKind::kCast:
        Add("CAST(");
        Print(*args[0]);
        return Add(" AS " + ToString(expr.type) + ")");
      case ExprKind::kCompare:
        return PrintList(args, kCompareSigns[static_cast<size_t>(expr.compare)], Binding(expr));
      case ExprKind::kAnd:
        return PrintList(args, " AND ", kConnective);
      case ExprKind::kOr:
        return PrintList(args, " OR ", kConnective);
      case ExprKind::kNot:
        Add("NOT ");
        return PrintList(args, "", kArithmetic);
      case ExprKind::kIsNull:
        PrintList(args, "", kCondition);
        return Add(" IS NULL");
      case ExprKind::kIn:
        PrintList(args.first(1), "", kCondition);
        Add(" IN (");
        PrintList(args.subspan(1), ", ", kNothing);
        return Add(")");
      case ExprKind::kCase:
        return PrintCase(args);
      case ExprKind::kCall:
        break;
    }
    if (!InfixSign(expr).empty()) return PrintList(args, InfixSign(expr), kArithmetic);
    Add(expr.function->name);
    Add("(");
    PrintList(args, ", ", kNothing);
    Add(")");
  }

 private:
  // How tightly a node holds together, loosest first.
  enum Tightness : uint8_t { kNothing, kConnective, kCondition, kArithmetic, kAtom };

  static Tightness Binding(const Expr& expr) {
    using enum ExprKind;
    if (expr.kind == kAnd || expr.kind == kOr) return kConnective;
    if (expr.kind == kCompare || expr.kind == kNot || expr.kind == kIsNull || expr.kind == kIn) {
      return kCondition;
    }
    if (InfixSign(expr).empty()) return kAtom;
    return expr.type.id == TypeId::kBoolean ? kCondition : kArithmetic;
  }

  bool IsFull() const { return text_.size() > kMaxTextBytes; }
  void Add(std::string_view text) {
    if (!IsFull()) text_ += text;
  }

  // Puts parentheses around each item that is no tighter than `around`.
  void PrintList(std::span<const ExprPtr> items, std::string_view separator, Tightness around) {
    for (size_t i = 0; i < items.size() && !IsFull(); ++i) {
      const bool enclosed = Binding(*items[i]) <= around;
      if (i > 0) Add(separator);
      if (enclosed) Add("(");
      Print(*items[i]);
      if (enclosed) Add(")");
    }
  }

  void PrintCase(std::span<const ExprPtr> args) {
    Add("CASE");
    for (; args.size() > 1; args = args.subspan(2)) {
      Add(" WHEN ");
      PrintList(args.first(2), " THEN ", kNothing);
    }
    Add(" ELSE ");
    PrintList(args, "", kNothing);
    Add(" END");
  }

  void PrintConstant(const Expr& expr) {
    const DataType type = expr.type;
    if (expr.value.is_null()) return Add("NULL");
    if (type.id == TypeId::kBoolean) return Add(expr.value.integer() != 0 ? "TRUE" : "FALSE");
    const std::string text = ToText(expr.value, type);
    if (type.is_numeric()) return Add(text);
    if (type.is_temporal()) Add(type.id == TypeId::kDate ? "DATE " : "TIMESTAMP ");
    Add("'");
    for (const char& c : text) {
      if (c == '\'' || c == '\\') Add({&c, 1});
      Add({&c, 1});
    }
    Add("'");
  }

  const std::function<std::string(ColumnId)>& column_name_;
  std::string text_;
};

}  // namespace

std::string ToString(const ExprPtr& expr, const std::function<std::string(ColumnId)>& column_name) {
  ExprPrinter printer(column_name);
  printer.Print(*expr);
  return printer.Finish();
}

}  // namespace stele
