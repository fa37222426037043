// Function calls and arithmetic.

#include <algorithm>

#include "libexec/expr/function.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/function_entries.h"
#include "libexec/plan/binder/literals.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/window_functions.h"

namespace stele {
namespace {

constexpr std::string_view kAdditions[] = {"add", "date_add", "adddate"};
constexpr std::string_view kSubtractions[] = {"subtract", "date_sub", "subdate"};

// These take an INTERVAL as two arguments: its amount and its unit.
constexpr std::string_view kOverSpans[] = {"date_floor", "time_bucket"};

constexpr FunctionEntry kGroupingFunctions[] = {
    {"grouping", "grouping_id", "grouping(key, ...)",
     "One bit for each key, which is 1 in the rows of the grouping sets that lack it."},
};

constexpr FunctionEntry kSessionFunctions[] = {
    {"connection_id", "", "connection_id()", "The number of this connection to tabletd."},
    {"database", "schema current_database current_schema", "database()", "The current database."},
    {"user", "current_user session_user system_user", "user()",
     "The user of this connection to tabletd, as `name@%`."},
    {"version", "", "version()", "Stele's version."},
};

bool IsAmong(std::span<const FunctionEntry> functions, std::string_view name) {
  return std::ranges::any_of(functions, [&](const FunctionEntry& function) {
    return function.name == name || std::ranges::count(SplitAliases(function.aliases), name) > 0;
  });
}

bool IsInterval(const ast::ExpressionPtr& syntax) {
  return syntax->kind == ast::ExpressionKind::kInterval;
}

bool IsDateArithmetic(const ast::Expression& call) {
  if (call.args.size() != 2) return false;
  if (call.text == "add" && IsInterval(call.args[0])) return true;
  return IsInterval(call.args[1]) && (std::ranges::count(kAdditions, call.text) > 0 ||
                                      std::ranges::count(kSubtractions, call.text) > 0);
}

// A constant such as '3' becomes a number, and one such as 1.5 is refused rather than cut.
ExprPtr IntervalAmount(ExprPtr amount) {
  if (amount->kind != ExprKind::kConstant || amount->value.is_null() || amount->type.is_integer()) {
    return amount;
  }
  const std::optional<Int128> whole = WholeNumber(*amount);
  if (!whole) Fail(ErrorCode::kInvalid, "an INTERVAL is a whole number of its unit");
  return MakeCast(MakeConstant(Value::Integer(*whole), DataType::LargeInt()), DataType::BigInt());
}

// Null unless the function's value comes from the session.
ExprPtr CallSessionFunction(const std::string& name, size_t args, const BindContext& context) {
  if (!IsSessionFunction(name)) return nullptr;
  if (args > 0) Fail(ErrorCode::kInvalid, "{}() takes no arguments", name);
  if (name == "connection_id" || name.ends_with("user")) {
    const Caller* const caller = Caller::Current();
    if (caller == nullptr) {
      Fail(ErrorCode::kUnsupported, "{}() is not supported outside a connection to tabletd", name);
    }
    return name == "connection_id"
               ? MakeConstant(Value::Integer(caller->connection_id()), DataType::BigInt())
               : MakeConstant(Value::Text(caller->user() + "@%"), DataType::String());
  }
  return MakeConstant(Value::Text(name == "version" ? context.version : context.database),
                      DataType::String());
}

}  // namespace

std::span<const FunctionEntry> GroupingFunctionEntries() { return kGroupingFunctions; }
std::span<const FunctionEntry> SessionFunctionEntries() { return kSessionFunctions; }

bool IsSessionFunction(std::string_view name) { return IsAmong(kSessionFunctions, name); }

ExprPtr QueryBinder::BindCall(const ast::Expression& call, const Frame& frame) {
  if (IsAggregateFunction(call.text)) return BindAggregate(call, frame);
  if (call.has_filter) {
    FailAt(call.offset, ErrorCode::kInvalid, "{}() is not an aggregate, so it takes no FILTER",
           call.text);
  }
  if (IsAmong(kGroupingFunctions, call.text)) return BindGroupingFlags(call, frame);
  if (IsWindowFunction(call.text)) {
    FailAt(call.offset, ErrorCode::kInvalid, "the window function {}() needs OVER (...)",
           call.text);
  }
  if (IsDateArithmetic(call)) return BindDateArithmetic(call, frame);
  Exprs args;
  for (const ast::ExpressionPtr& arg : call.args) {
    if (!IsInterval(arg) || std::ranges::count(kOverSpans, call.text) == 0) {
      args.push_back(Bind(*arg, frame));
      continue;
    }
    args.push_back(Bind(*arg->args[0], frame));
    args.push_back(MakeConstant(Value::Text(arg->text), DataType::String()));
  }
  return At(call.offset, [&] {
    ExprPtr result = CallSessionFunction(call.text, args.size(), context_);
    if (result == nullptr) result = MakeCall(call.text, std::move(args));
    if (call.distinct) {
      Fail(ErrorCode::kInvalid, "{}() is not an aggregate, so it takes no DISTINCT", call.text);
    }
    return result;
  });
}

ExprPtr QueryBinder::BindDateArithmetic(const ast::Expression& call, const Frame& frame) {
  const size_t interval_position = IsInterval(call.args[1]) ? 1 : 0;
  const ast::Expression& interval = *call.args[interval_position];
  const ExprPtr date = Bind(*call.args[1 - interval_position], frame);
  ExprPtr amount = Bind(*interval.args[0], frame);
  amount = At(interval.offset, [&] { return IntervalAmount(amount); });
  const bool subtracts = std::ranges::count(kSubtractions, call.text) > 0;
  return At(call.offset, [&] {
    return MakeCall(interval.text + (subtracts ? "s_sub" : "s_add"), {date, amount});
  });
}

}  // namespace stele
