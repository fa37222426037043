#include "libexec/session/key_query.h"

#include <algorithm>

#include "libexec/plan/binder/caller.h"
#include "libexec/plan/plan_host.h"
#include "libexec/session/table_functions.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"
#include "libstore/table/key_lookup.h"

namespace stele {
namespace {

using Kind = ast::ExpressionKind;

constexpr std::string_view kDigits = "0123456789";

bool IsPositiveCount(const ast::Expression& count) {
  return count.kind == Kind::kNumber && count.text.size() < 10 && count.text[0] != '0' &&
         count.text.find_first_not_of(kDigits) == std::string::npos;
}

// Null unless it only picks from one whole table, with a condition.
const ast::Select* PlainSelectOf(const ast::Query& query) {
  const auto* const select = std::get_if<ast::Select>(&query.body);
  if (select == nullptr || !select->from || !select->where) return nullptr;
  const ast::TableExpression& from = *select->from;
  const bool is_plain =
      query.with.empty() && query.order_by.empty() && !query.skip &&
      (!query.limit || IsPositiveCount(*query.limit)) && !select->distinct &&
      !select->group_by_all && select->distinct_on.empty() && select->group_by.empty() &&
      select->grouping_sets.empty() && !select->having && select->windows.empty() &&
      !select->qualify && select->hints.empty() &&
      std::holds_alternative<ast::ObjectName>(from.source) && from.column_names.empty() &&
      from.partitions.empty() && !from.version && !from.modifier && !from.is_lateral &&
      (select->where->kind == Kind::kAnd || select->where->kind == Kind::kCompare) &&
      std::ranges::all_of(select->items, [](const ast::SelectItem& item) {
        return (item.expression->kind == Kind::kColumn || item.expression->kind == Kind::kStar) &&
               item.excluded.empty() && item.replaced.empty();
      });
  return is_plain ? select : nullptr;
}

// Only for a literal that is compared in the column's own type.
std::optional<Value> KeyValueOf(const ast::Expression& literal, DataType type) {
  const std::string& text = literal.text;
  if (type.is_integer()) {
    const size_t sign = text.starts_with('-') ? 1 : 0;
    if (literal.kind != Kind::kNumber || text.find_first_not_of(kDigits, sign) != text.npos)
      return {};
    return ParseValue(text, type);
  }
  if (type.id == TypeId::kVarchar || type.id == TypeId::kString) {
    return literal.kind == Kind::kString ? std::optional(Value::Text(text)) : std::nullopt;
  }
  const bool is_date = literal.kind == Kind::kString ||
                       (literal.kind == Kind::kTypedLiteral && literal.type == type);
  if (type.id != TypeId::kDate || !is_date) return {};
  const std::optional<Value> date = ParseValue(text, type);
  return date && ToText(*date, type) == text ? date : std::nullopt;
}

class KeyQuery {
 public:
  KeyQuery(const TableSnapshot& table, const std::string& alias)
      : table_(table), schema_(table.schema()), alias_(alias.empty() ? table.name().table : alias) {
    keys_.columns.resize(schema_.key.size());
  }

  bool TakeCondition(const ast::Expression& where) {
    const auto take = [this](const ast::ExpressionPtr& term) { return TakeEquality(*term); };
    if (where.kind != Kind::kAnd) return schema_.key.size() == 1 && TakeEquality(where);
    return where.args.size() == schema_.key.size() && std::ranges::all_of(where.args, take);
  }

  bool TakeItem(const ast::SelectItem& item) {
    if (item.expression->kind == Kind::kStar) {
      for (size_t column = 0; column < schema_.columns.size(); ++column) {
        Output(column, schema_.columns[column].name);
      }
      return IsOfTable(*item.expression) &&
             std::ranges::none_of(schema_.columns, &ColumnSchema::hidden);
    }
    const std::optional<size_t> column = ColumnOf(*item.expression);
    // The condition might mean an alias that is another column's name.
    if (!column || schema_.FindColumn(item.name).value_or(*column) != *column) return false;
    Output(*column, item.name);
    return true;
  }

  StatementResult Answer(ResultWriter& results) const {
    StatementResult result{.returned_rows = true};
    const KeyLookup lookup(table_, keys_, std::nullopt);
    results.Begin(columns_);
    for (size_t tablet = 0; tablet < lookup.tablet_count(); ++tablet) {
      lookup.Read(tablet, positions_, [&](const Batch& rows) {
        results.Write(rows);
        result.rows += rows.rows;
        return true;
      });
    }
    results.End();
    return result;
  }

 private:
  bool IsOfTable(const ast::Expression& name) const {
    return name.qualifiers.empty() || (name.qualifiers.size() == 1 && name.qualifiers[0] == alias_);
  }

  std::optional<size_t> ColumnOf(const ast::Expression& name) const {
    if (name.kind != Kind::kColumn || !IsOfTable(name)) return std::nullopt;
    const std::optional<size_t> column = schema_.FindColumn(name.text);
    return column && !schema_.columns[*column].hidden ? column : std::nullopt;
  }

  bool TakeEquality(const ast::Expression& term) {
    if (term.kind != Kind::kCompare || term.comparison != ast::Comparison::kEqual) return false;
    const auto key = std::ranges::find(schema_.key, ColumnOf(*term.args[0]));
    if (key == schema_.key.end()) return false;
    const DataType type = schema_.columns[*key].type;
    const std::optional<Value> value = KeyValueOf(*term.args[1], type);
    Column& values = keys_.columns[static_cast<size_t>(key - schema_.key.begin())];
    if (!value || values.size() != 0) return false;
    values = Column::Repeat(type.physical(), *value, 1).Flatten();
    return true;
  }

  void Output(size_t column, const std::string& name) {
    positions_.push_back(column);
    columns_.push_back({name, schema_.columns[column].type});
  }

  const TableSnapshot& table_;
  const TableSchema& schema_;
  const std::string& alias_;
  Batch keys_{{}, 1};
  std::vector<size_t> positions_;
  std::vector<ResultColumn> columns_;
};

}  // namespace

std::optional<StatementResult> AnswerByKey(const ast::Query& query,
                                           const StatementContext& context) {
  const ast::Select* const select = PlainSelectOf(query);
  const BindContext& scope = context.scope;
  if (select == nullptr || !scope.Has("disabled_passes", Value::Text(""))) return std::nullopt;
  const TableName name = ResolveName(std::get<ast::ObjectName>(select->from->source), scope);
  if (IsInformationSchema(name.database) || !CallerMaySee(name.database)) return std::nullopt;
  const std::shared_ptr<const Snapshot> snapshot = scope.snapshot();
  const std::shared_ptr<const TableSnapshot> table = snapshot->FindTable(name);
  // In a cluster, the plan finds a node that holds the row.
  if (table == nullptr || !table->schema().is_keyed() || table->schema().materialization ||
      HostOf(*table) != nullptr) {
    return std::nullopt;
  }
  KeyQuery by_key(*table, select->from->alias);
  const auto take_item = [&](const ast::SelectItem& item) { return by_key.TakeItem(item); };
  if (!by_key.TakeCondition(*select->where) || !std::ranges::all_of(select->items, take_item))
    return std::nullopt;
  return by_key.Answer(context.results);
}

}  // namespace stele
