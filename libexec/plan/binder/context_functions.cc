#include "libexec/plan/binder/context_functions.h"

#include <algorithm>

#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/literals.h"
#include "libstore/base/error.h"
#include "libstore/column/calendar.h"

namespace stele {
namespace {

constexpr std::string_view kNowNames[] = {"now", "current_timestamp", "localtime", "localtimestamp",
                                          "utc_timestamp"};
constexpr std::string_view kTodayNames[] = {"curdate", "current_date", "utc_date"};

ExprPtr Now(std::string_view name, const std::vector<ExprPtr>& args, int64_t now_micros) {
  const Int128 scale = args.empty() ? 0 : WholeNumber(*args[0]).value_or(-1);
  if (args.size() > 1 || scale < 0 || scale > kMaxDateTimeScale) {
    Fail(ErrorCode::kInvalid, "{}() takes nothing, or a constant number of digits from 0 to {}",
         name, kMaxDateTimeScale);
  }
  const Int128 tick = kPowersOfTen[static_cast<size_t>(kMaxDateTimeScale - scale)];
  return MakeConstant(Value::Integer(now_micros / tick * tick),
                      DataType::DateTime(static_cast<int>(scale)));
}

ExprPtr CallWithoutArguments(std::string_view name, const BindContext& context) {
  if (ClockDefaultOf(name) == DefaultKind::kCurrentDate) {
    return MakeConstant(Value::Integer(DaysFromMicros(context.now_micros)), DataType::Date());
  }
  if (name == "database" || name == "schema" || name == "current_database") {
    return MakeConstant(Value::Text(context.database), DataType::String());
  }
  return name == "version" ? MakeConstant(Value::Text(context.version), DataType::String())
                           : nullptr;
}

}  // namespace

DefaultKind ClockDefaultOf(std::string_view name) {
  if (std::ranges::count(kNowNames, name) > 0) return DefaultKind::kCurrentTimestamp;
  return std::ranges::count(kTodayNames, name) > 0 ? DefaultKind::kCurrentDate : DefaultKind::kNone;
}

ExprPtr CallContextFunction(std::string_view name, const std::vector<ExprPtr>& args,
                            const BindContext& context) {
  if (ClockDefaultOf(name) == DefaultKind::kCurrentTimestamp) {
    return Now(name, args, context.now_micros);
  }
  if (name == "unix_timestamp" && args.empty()) {
    return MakeCall(name, {Now(name, args, context.now_micros)});
  }
  ExprPtr value = CallWithoutArguments(name, context);
  if (value != nullptr && !args.empty()) Fail(ErrorCode::kInvalid, "{}() takes no arguments", name);
  return value;
}

}  // namespace stele
