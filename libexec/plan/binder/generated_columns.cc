#include "libexec/plan/binder/generated_columns.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/sql/query_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

bool IsGenerated(const ColumnSchema& column) { return !column.generated_as.empty(); }

bool ReadsSession(const ast::Expression& syntax) {
  using Kind = ast::ExpressionKind;
  return syntax.kind == Kind::kParameter || syntax.kind == Kind::kVariable ||
         (syntax.kind == Kind::kCall && IsSessionFunction(syntax.text)) ||
         std::ranges::any_of(syntax.args, [](const auto& arg) { return ReadsSession(*arg); });
}

}  // namespace

class GeneratedBinder {
 public:
  explicit GeneratedBinder(const TableSchema& schema)
      : schema_(schema), is_key_(schema.columns.size()), binder_(no_text_, context_) {
    for (const ColumnSchema& column : schema.columns) {
      const ColumnId id = binder_.builder().AddColumn(column.name, column.type);
      if (!column.hidden) scope_.Add({"", "", column.name, id});
    }
    for (const size_t c : schema.key) is_key_[c] = schema.is_keyed();
  }

  ExprPtr Bind(const StatementText& text, const ast::Expression& syntax, size_t position) {
    const ColumnSchema& column = schema_.columns[position];
    const auto reject = [&](std::string_view problem) {
      FailAt(text, syntax.offset, ErrorCode::kInvalid,
             fmt::format("generated column {} {}", QuoteForMessage(column.name), problem));
    };
    constexpr std::string_view kVaries =
        "must depend on its row alone, and not on the time, chance, the session or a parameter";
    if (ReadsSession(syntax)) reject(kVaries);
    binder_.text_ = &text;
    const uint64_t readings = StatementClock::Readings();
    ExprPtr value = binder_.Bind(syntax, {{}, &scope_, "a generated column", nullptr});
    if (StatementClock::Readings() != readings || IsVolatile(value)) reject(kVaries);
    for (const ColumnId input : ColumnsOf(value)) {
      if (const std::string_view why = WhyNotAnInput(input, position); !why.empty()) {
        reject(
            fmt::format("cannot read {}, {}", QuoteForMessage(schema_.columns[input].name), why));
      }
    }
    return WithPlace(text, syntax.offset,
                     [&] { return MakeStoreCast(std::move(value), column.type, column.name); });
  }

 private:
  // Empty if it may be one.
  std::string_view WhyNotAnInput(size_t input, size_t position) const {
    const ColumnSchema& column = schema_.columns[input];
    if (IsGenerated(column) && input >= position) {
      return "a generated column that does not come before it";
    }
    if (column.auto_increment_start) return "which is AUTO_INCREMENT";
    if (column.on_update_current_timestamp) return "which has ON UPDATE";
    if (is_key_[position] && !is_key_[input]) return "since a key column reads only key columns";
    return "";
  }

  const TableSchema& schema_;
  std::vector<bool> is_key_;
  const StatementText no_text_{};
  const BindContext context_{};
  QueryBinder binder_;
  Scope scope_;
};

std::vector<GeneratedColumn> BindGeneratedColumns(const TableSchema& schema) {
  if (std::ranges::none_of(schema.columns, IsGenerated)) return {};
  GeneratedBinder binder(schema);
  std::vector<GeneratedColumn> generated;
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    const ColumnSchema& column = schema.columns[c];
    if (!IsGenerated(column)) continue;
    const StatementText text{column.generated_as, "column " + column.name};
    TokenStream in(text);
    generated.push_back({c, binder.Bind(text, *QueryParser(in, {}).ParseExpression(), c)});
  }
  return generated;
}

void CheckGeneratedColumns(const StatementText& text, const ast::CreateTable& create,
                           const TableSchema& schema) {
  if (std::ranges::none_of(schema.columns, IsGenerated)) return;
  GeneratedBinder binder(schema);
  for (size_t c = 0; c < create.columns.size(); ++c) {
    if (const auto& syntax = create.columns[c].generated) binder.Bind(text, *syntax, c);
  }
}

void FailGeneratedIsGiven(const ColumnSchema& column) {
  Fail(ErrorCode::kInvalid,
       "column {} is generated, so it cannot be given a value; leave it out, or write DEFAULT",
       QuoteForMessage(column.name));
}

}  // namespace stele
