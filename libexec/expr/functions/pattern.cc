#include "libexec/expr/function.h"
#include "libexec/expr/functions/characters.h"
#include "libexec/expr/functions/like_pattern.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/per_row.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

std::string_view EscapeOf(const ExprList& args) {
  return args.size() < 3 ? std::string_view("\\") : args[2]->value.text();
}

ExprPtr BindLike(const ScalarFunction& function, ExprList args) {
  for (ExprPtr& arg : args) arg = AsParameter(std::move(arg), TypeId::kString);
  if (args.size() == 3) {
    if (args[2]->kind == ExprKind::kConstant && args[2]->value.is_null()) {
      return MakeNull(DataType::Boolean());
    }
    if (args[2]->kind != ExprKind::kConstant || CountCharacters(EscapeOf(args)) > 1) {
      Fail(ErrorCode::kInvalid, "ESCAPE takes one constant character, such as '!'");
    }
  }
  if (args[1]->value.is_text()) {
    const LikePattern pattern(args[1]->value.text(), EscapeOf(args));
    if (const std::string* literal = pattern.AsLiteral()) {
      return MakeCompare(CompareOp::kEqual, args[0],
                         MakeConstant(Value::Text(*literal), DataType::String()));
    }
  }
  return BoundCall(function, DataType::Boolean(), std::move(args));
}

Column LikeKernel(const KernelCall& call) {
  const std::string_view escape = EscapeOf(call.expr().args);
  const ArgReader<std::string_view> texts(call, 0);
  const ArgReader<std::string_view> patterns(call, 1);
  if (!call.args()[1].is_constant) {
    return ComputeRows(call, [&](RowContext&, size_t row) {
      return LikePattern(patterns[row], escape).Matches(texts[row]);
    });
  }
  Column result = call.AllocateResult();
  LikePattern(patterns[0], escape)
      .MatchAll(call.args()[0].column, result.mutable_values<int64_t>());
  return result;
}

// clang-format off
constexpr ScalarFunction kFunctions[] = {
    {"like", "", "a LIKE pattern [ESCAPE character]",
     "Whether all of a matches, where % is any text and _ is one character.",
     2, 3, BindLike, LikeKernel},
};
// clang-format on

}  // namespace

std::span<const ScalarFunction> PatternFunctions() { return kFunctions; }

}  // namespace stele
