#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libexec/expr/expr.h"

// Inspecting and rewriting expressions. Each takes time in proportion to the distinct nodes.
namespace stele {

// Two calls of a volatile function are the same only if they are one node.
bool SameExpr(const ExprPtr& a, const ExprPtr& b);
// The same test of the top nodes alone, whatever their arguments hold.
bool SameNode(const Expr& a, const Expr& b);

// Sorted and distinct.
std::vector<ColumnId> ColumnsOf(const ExprPtr& expr);

// The terms of an AND; none for TRUE, and otherwise the expression alone.
std::vector<ExprPtr> Conjuncts(const ExprPtr& expr);

// The same node over other arguments, with constants folded. Its type stays.
// REQUIRES: each argument has the type of the one that it replaces.
ExprPtr WithArgs(const ExprPtr& expr, std::vector<ExprPtr> args);

// Replaces each column for which `replacement` returns an expression, which must have its type.
ExprPtr ReplaceColumns(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement);

// Whether it may give another value each time, like rand().
bool IsVolatile(const ExprPtr& expr);

// Whether it is surely NULL, or surely not TRUE, for a row in which all chosen columns are NULL.
bool IsNullOnNulls(const ExprPtr& expr, const std::function<bool(ColumnId)>& is_null);
bool RejectsNulls(const ExprPtr& condition, const std::function<bool(ColumnId)>& is_null);

// Whether it can be NULL, given which columns can.
bool MayBeNull(const ExprPtr& expr, const std::function<bool(ColumnId)>& may_be_null);

// The name of a kCall's function, as MakeCall takes it; empty for other kinds.
std::string_view FunctionName(const Expr& expr);

// As SQL, cut short after some thousands of bytes.
std::string ToString(const ExprPtr& expr, const std::function<std::string(ColumnId)>& column_name);

}  // namespace stele
