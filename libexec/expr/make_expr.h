#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libexec/expr/expr.h"

// The type rules. Each maker adds the casts that its operands need and folds constants. Operands
// that cannot go together throw an Error without a place, which the binder adds.
namespace stele {

ExprPtr MakeColumn(ColumnId column, DataType type);
ExprPtr MakeConstant(Value value, DataType type);
ExprPtr MakeBoolean(bool value);
ExprPtr MakeNull(DataType type = DataType::Null());

// Returns `input` itself when it has the type already.
ExprPtr MakeCast(ExprPtr input, DataType type);
// The cast of a write: a value that does not fit throws Error(kBadInput), naming `column_name`.
ExprPtr MakeStoreCast(ExprPtr input, DataType type, std::string column_name);
// `input` as a BOOLEAN condition.
ExprPtr MakeCondition(ExprPtr input);

// Exact for all operands. Against a constant, the other side stays uncast wherever the same answer
// can be had by moving the constant into its type, and the constant goes on the right.
ExprPtr MakeCompare(CompareOp op, ExprPtr left, ExprPtr right);
// These take any number of terms.
ExprPtr MakeAnd(std::vector<ExprPtr> terms);
ExprPtr MakeOr(std::vector<ExprPtr> terms);
// Pushes the negation into comparisons, AND and OR.
ExprPtr MakeNot(ExprPtr input);
ExprPtr MakeIsNull(ExprPtr input);
// Items that are not constants become ORed comparisons.
ExprPtr MakeIn(ExprPtr input, std::vector<ExprPtr> items);
// when, then, ..., else.
ExprPtr MakeCase(std::vector<ExprPtr> args);
// Any scalar function or operator by its lower-case name. An unknown one throws Error(kNotFound),
// suggesting the nearest. Date arithmetic is "years_add", "months_add", "days_add" and so on down
// to "microseconds_add"; EXTRACT is "year", "month" and so on.
ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args);

// The type that holds values of both, for UNION ALL, VALUES and CASE.
DataType CommonType(DataType a, DataType b);

}  // namespace stele
