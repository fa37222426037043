#include "libexec/plan/binder/schema_names.h"

#include "libexec/expr/make_expr.h"
#include "libexec/sql/place.h"
#include "libstore/base/names.h"
#include "libstore/catalog/computed_column.h"

namespace stele {

std::vector<size_t> FindColumns(const StatementText& text, const TableSchema& schema,
                                const std::vector<ast::Identifier>& names) {
  std::vector<size_t> positions;
  std::vector<bool> named(schema.columns.size());
  for (const ast::Identifier& name : names) {
    const std::optional<size_t> position = schema.FindColumn(name.text);
    if (!position) {
      FailAt(text, name.offset, ErrorCode::kNotFound,
             fmt::format("unknown column {}{}", QuoteForMessage(name.text),
                         DidYouMean(name.text, schema.ColumnNames())));
    }
    if (named[*position]) {
      FailAt(text, name.offset, ErrorCode::kInvalid,
             fmt::format("column {} is listed twice", QuoteForMessage(name.text)));
    }
    named[*position] = true;
    positions.push_back(*position);
  }
  return positions;
}

ExprPtr DefaultOf(const ColumnSchema& column, int64_t now_micros) {
  if (IsComputed(column)) return MakeNull(column.type);  // Filled in as the row is written.
  std::optional<Value> value = column.DefaultAt(now_micros);
  if (!value) {
    Fail(ErrorCode::kInvalid, "column {} is NOT NULL and has no default; give it a value",
         QuoteForMessage(column.name));
  }
  return MakeConstant(*std::move(value), column.type);
}

std::vector<std::string> TextsOf(const std::vector<ast::Identifier>& names) {
  std::vector<std::string> texts;
  for (const ast::Identifier& name : names) texts.push_back(name.text);
  return texts;
}

}  // namespace stele
