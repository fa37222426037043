#include "libexec/plan/binder/binder.h"

#include <unordered_set>

#include "libexec/plan/binder/literals.h"
#include "libexec/plan/binder/query_binder.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

BoundQuery Finish(Relation relation, PlanBuilder& builder) {
  BoundQuery bound;
  for (const ColumnId id : relation.ids) bound.types.push_back(builder.TypeOf(id));
  bound.names = std::move(relation.names);
  bound.plan = builder.Finish(std::move(relation.plan), std::move(relation.ids));
  return bound;
}

}  // namespace

TableName ResolveName(const ast::ObjectName& name, const BindContext& context) {
  return {name.database.empty() ? context.database : name.database, name.name};
}

BoundQuery BindQuery(const StatementText& text, const ast::Query& query,
                     const BindContext& context) {
  QueryBinder binder(text, context);
  return Finish(binder.BindQuery(query), binder.builder());
}

BoundQuery BindWholeTable(const StatementText& text, const ast::ObjectName& name,
                          const BindContext& context) {
  QueryBinder binder(text, context);
  return Finish(binder.BindStored(name), binder.builder());
}

BoundCreateView BindCreateView(const StatementText& text, const ast::CreateView& create,
                               const BindContext& context) {
  BoundCreateView bound{ResolveName(create.view, context),
                        {create.query_text, context.database, {}, create.comment}};
  QueryBinder binder(text, context);
  binder.BeginDefiningView(bound.view);
  Relation relation = binder.BindQuery(*create.query);
  binder.Rename(relation, create.column_names);
  if (!create.column_names.empty()) bound.definition.column_names = relation.names;
  std::unordered_set<std::string> seen;
  for (const std::string& name : relation.names) {
    if (seen.insert(ToLower(name)).second) continue;
    FailAt(text, create.view.offset, ErrorCode::kInvalid,
           fmt::format("the view would have two columns named {}; give one an alias",
                       QuoteForMessage(name)));
  }
  return bound;
}

TypedValue BindConstant(const StatementText& text, const ast::Expression& expression,
                        const BindContext& context) {
  const ExprPtr bound =
      QueryBinder(text, context).BindStandalone(expression, "a constant", nullptr);
  return {WithPlace(text, expression.offset, [&] { return EvaluateConstant(bound); }), bound->type};
}

}  // namespace stele
