// WITH, UNION, VALUES and LIMIT.

#include <algorithm>
#include <limits>

#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/literals.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/binder/values_builder.h"
#include "libexec/sql/parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

const Scope& NoColumns() {
  static const Scope kEmpty;
  return kEmpty;
}

// ORDER BY after anything but a SELECT is bound as that of SELECT * FROM (...).
ast::Select SelectStar(size_t offset) {
  ast::Select select;
  ast::ExpressionPtr& star = select.items.emplace_back().expression;
  star = std::make_unique<ast::Expression>();
  star->kind = ast::ExpressionKind::kStar;
  star->offset = offset;
  return select;
}

}  // namespace

QueryBinder::Descent::Descent(QueryBinder& binder, size_t weight)
    : depth_(binder.depth_), weight_(weight) {
  if (depth_ + weight > kMaxNesting * kQuery) {
    binder.builder_.ExceedLimit("queries, views and expressions are nested too deep");
  }
  depth_ += weight;
}

ExprPtr QueryBinder::BindStandalone(const ast::Expression& syntax, std::string_view clause,
                                    SubqueryJoins* subqueries) {
  return Bind(syntax, Frame{{}, &NoColumns(), clause, subqueries});
}

void QueryBinder::Rename(Relation& relation, const std::vector<ast::Identifier>& names) const {
  if (!names.empty() && names.size() != relation.names.size()) {
    FailAt(names[0].offset, ErrorCode::kInvalid, "this list names {} columns, but there are {}",
           names.size(), relation.names.size());
  }
  for (size_t i = 0; i < names.size(); ++i) relation.names[i] = names[i].text;
}

Relation QueryBinder::BindQuery(const ast::Query& query, Surroundings outer) {
  const Descent descent(*this, Descent::kQuery);
  CommonTables with{{}, outer.with};
  for (const ast::CommonTable& table : query.with) BindCommonTable(table, outer.frame, with);
  outer.with = &with;

  Relation relation;
  if (const auto* select = std::get_if<ast::Select>(&query.body)) {
    Source source = select->from ? BindTable(*select->from, outer) : Source{builder_.OneRow(), {}};
    relation = BindSelect(*select, query.order_by, std::move(source), outer);
  } else {
    const auto* values = std::get_if<ast::Values>(&query.body);
    relation = values != nullptr ? BindValues(*values, outer)
                                 : BindUnion(std::get<ast::Union>(query.body), outer);
    if (!query.order_by.empty()) {
      relation = BindSelect(SelectStar(query.offset), query.order_by,
                            AsSource(std::move(relation), "", ""), outer);
    }
  }
  if (query.limit || query.skip) {
    LimitOp limit;
    if (query.limit) limit.limit = BindRowCount(*query.limit, "LIMIT");
    if (query.skip) limit.offset = BindRowCount(*query.skip, "OFFSET");
    relation.plan = builder_.Node(std::move(limit), std::move(relation.plan));
  }
  return relation;
}

uint64_t QueryBinder::BindRowCount(const ast::Expression& syntax, std::string_view clause) {
  const std::optional<Int128> count = WholeNumber(*BindStandalone(syntax, clause, nullptr));
  if (!count || *count < 0) {
    FailAt(syntax.offset, ErrorCode::kInvalid, "{} takes a constant whole number, 0 or more",
           clause);
  }
  // No input is this long, and a limit and an offset can then be added.
  return static_cast<uint64_t>(std::min<Int128>(*count, std::numeric_limits<int64_t>::max()));
}

void QueryBinder::BindCommonTable(const ast::CommonTable& syntax, const Frame* frame,
                                  CommonTables& with) {
  if (with.tables.contains(syntax.name.text)) {
    FailAt(syntax.name.offset, ErrorCode::kInvalid, "WITH defines {} twice; rename one",
           QuoteForMessage(syntax.name.text));
  }
  CommonTable table{BindQuery(*syntax.query, {frame, &with}), nullptr};
  Rename(table.relation, syntax.column_names);
  if (frame == nullptr || OuterColumns(*table.relation.plan).empty()) {
    table.shared = std::make_shared<SharedPlan>();
    table.shared->root = std::move(table.relation.plan);
  }
  with.tables.emplace(syntax.name.text, std::move(table));
}

// The optimizer inlines a shared plan that has one reader.
Relation QueryBinder::ReadCommonTable(const CommonTable& table) {
  Relation relation{nullptr, table.relation.ids, table.relation.names};
  ColumnMap renames;
  if (table.shared == nullptr) {
    relation.plan = builder_.Clone(*table.relation.plan, renames);
  } else {
    SharedScanOp scan{table.shared, {}, {}};
    for (size_t i = 0; i < relation.ids.size(); ++i) {
      const ColumnId source = relation.ids[i];
      if (renames.contains(source)) continue;
      scan.sources.push_back(source);
      scan.columns.push_back(builder_.AddColumn(relation.names[i], builder_.TypeOf(source)));
      renames[source] = scan.columns.back();
    }
    relation.plan = builder_.Node(std::move(scan));
  }
  for (ColumnId& id : relation.ids) id = Renamed(id, renames);
  return relation;
}

Relation QueryBinder::BindUnion(const ast::Union& syntax, const Surroundings& outer) {
  std::vector<Relation> inputs;
  std::vector<DataType> types;
  size_t count = 0;
  for (const ast::QueryPtr& query : syntax.inputs) {
    Relation input = BindQuery(*query, outer);
    if (inputs.empty()) types.resize(input.ids.size());
    if (input.ids.size() != types.size()) {
      FailAt(query->offset, ErrorCode::kInvalid,
             "this query has {} columns, but the first one of the UNION has {}", input.ids.size(),
             types.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      types[i] =
          At(query->offset, [&] { return CommonType(types[i], builder_.TypeOf(input.ids[i])); });
    }
    inputs.push_back(std::move(input));
    if (++count == syntax.distinct_inputs) {
      Relation distinct = UnionAll(std::exchange(inputs, {}), types);
      distinct.plan = builder_.Distinct(std::move(distinct.plan), distinct.ids);
      inputs.push_back(std::move(distinct));
    }
  }
  return UnionAll(std::move(inputs), types);
}

Relation QueryBinder::UnionAll(std::vector<Relation> inputs, const std::vector<DataType>& types) {
  if (inputs.size() == 1) return std::move(inputs[0]);
  Relation result{nullptr, {}, inputs[0].names};
  for (size_t i = 0; i < types.size(); ++i) {
    result.ids.push_back(builder_.AddColumn(result.names[i], types[i]));
  }
  UnionAllOp all{result.ids, {}};
  std::vector<PlanPtr> children;
  for (Relation& input : inputs) {
    const auto type_of = [&](ColumnId id) { return builder_.TypeOf(id); };
    if (!std::ranges::equal(input.ids, types, {}, type_of)) {
      Exprs casts;
      for (size_t i = 0; i < types.size(); ++i) {
        casts.push_back(At(0, [&] { return MakeCast(builder_.Read(input.ids[i]), types[i]); }));
      }
      input.plan = builder_.Project(std::move(input.plan), casts, result.names, input.ids);
    }
    all.inputs.push_back(std::move(input.ids));
    children.push_back(std::move(input.plan));
  }
  result.plan = builder_.Node(std::move(all), std::move(children));
  return result;
}

Relation QueryBinder::BindValues(const ast::Values& syntax, const Surroundings& outer) {
  std::vector<DataType> types(syntax.rows[0].cells.size());
  std::vector<Exprs> rows(syntax.rows.size());
  std::vector<SubqueryJoins> subqueries(rows.size());
  for (size_t r = 0; r < rows.size(); ++r) {
    const ast::Values::Row& row = syntax.rows[r];
    if (row.cells.size() != types.size()) {
      FailAt(row.offset, ErrorCode::kInvalid, "row {} has {} values, but the first row has {}",
             r + 1, row.cells.size(), types.size());
    }
    const Frame frame{outer, &NoColumns(), "VALUES", &subqueries[r]};
    for (size_t i = 0; i < types.size(); ++i) {
      rows[r].push_back(Bind(*row.cells[i], frame));
      types[i] = At(row.cells[i]->offset, [&] { return CommonType(types[i], rows[r][i]->type); });
    }
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < types.size(); ++i) names.push_back(fmt::format("column_{}", i));
  ValuesBuilder values(builder_, std::move(names), types);
  for (size_t r = 0; r < rows.size(); ++r) {
    for (size_t i = 0; i < types.size(); ++i) {
      rows[r][i] = At(syntax.rows[r].offset, [&] { return MakeCast(rows[r][i], types[i]); });
    }
    values.AddRow(rows[r], std::move(subqueries[r]));
  }
  return values.Finish();
}

}  // namespace stele
