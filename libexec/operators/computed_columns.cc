#include "libexec/operators/computed_columns.h"

#include <algorithm>
#include <array>
#include <utility>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/plan/binder/generated_columns.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

bool IsMarked(const Column& marks, size_t row) {
  return marks.size() != 0 && marks.values<int64_t>()[row] != 0;
}

Column Evaluate(const ExprPtr& value, const Batch& rows, const Column& deletes) {
  const std::vector<ColumnId> layout = ColumnsOf(value);
  Batch input{{}, rows.rows};
  for (const ColumnId c : layout) {
    input.columns.push_back(c < rows.columns.size() ? rows.columns[c] : deletes);
  }
  return ExprEvaluator({&value, 1}, layout).Evaluate(input).columns[0];
}

}  // namespace

ComputedColumns::ComputedColumns(Transaction& transaction,
                                 std::shared_ptr<const TableSnapshot> table, Options options)
    : table_(std::move(table)), schema_(table_->schema()), options_(options) {
  const size_t width = schema_.columns.size();
  std::vector<bool> is_fixed(width);
  for (const size_t c : schema_.key) is_fixed[c] = true;
  std::vector<bool> is_read(width);
  for (const auto& [position, value] : BindGeneratedColumns(schema_)) {
    Generated column{position, value, value, {}};
    for (const ColumnId input : ColumnsOf(value)) {
      is_read[input] = true;
      if (!is_fixed[input]) column.varying_inputs.push_back(input);
    }
    is_fixed[position] = column.varying_inputs.empty();
    if (!is_fixed[position]) {
      const ExprPtr deleted = MakeColumn(static_cast<ColumnId>(width), DataType::Boolean());
      column.value_unless_deleted = MakeCase({deleted, MakeNull(value->type), value});
    }
    generated_.push_back(std::move(column));
  }
  for (size_t c = 0; c < width; ++c) {
    const ColumnSchema& column = schema_.columns[c];
    if (column.auto_increment_start) {
      numbered_ = c;
      numbers_.emplace(transaction, *table_, c, options.dry_run);
    } else if (column.generated_as.empty() && (is_read[c] || column.type.is_temporal())) {
      defaulted_.push_back(c);
    }
  }
}

void ComputedColumns::Fill(Batch& rows, RowChanges& changes) {
  if (rows.rows == 0) return;
  if (numbers_) Number(rows, changes);
  if (generated_.empty()) return;
  if (!changes.omitted.empty()) FillDefaults(rows, changes);
  for (const Generated& column : generated_) {
    if (!changes.omitted.empty()) {
      changes.omitted[column.position] = RowsThatKeep(column, changes, rows.rows);
    }
    const ExprPtr& value = changes.deletes.size() == 0 ? column.value : column.value_unless_deleted;
    rows.columns[column.position] = Evaluate(value, rows, changes.deletes);
  }
}

void ComputedColumns::Finish() {
  if (numbers_) numbers_->Finish();
}

void ComputedColumns::Number(Batch& rows, RowChanges& changes) {
  Column& values = rows.columns[numbered_];
  if (options_.partial && std::ranges::count(schema_.key, numbered_) == 0) {
    changes.omitted.resize(rows.columns.size());
    Column kept = Column::Allocate(Physical::kInt64, rows.rows);
    Column wanted = values;
    uint8_t* const nulls = wanted.AllocateNulls();
    for (size_t row = 0; row < rows.rows; ++row) {
      nulls[row] = values.IsNull(row) || IsMarked(changes.omitted[numbered_], row) ? 1 : 0;
      kept.mutable_values<int64_t>()[row] = nulls[row];
    }
    changes.omitted[numbered_] = std::move(kept);
    values = std::move(wanted);
  }
  values = numbers_.value().Fill(values, changes.deletes);
}

// A row that omits a column may turn out to add its key, and its generated values must then agree
// with the defaults that it stores.
void ComputedColumns::FillDefaults(Batch& rows, const RowChanges& changes) const {
  for (const size_t c : defaulted_) {
    const Column& omitted = changes.omitted[c];
    if (omitted.size() == 0) continue;
    const ColumnSchema& column = schema_.columns[c];
    const Value value = column.DefaultAt(options_.now_micros).value_or(Value());
    Array<uint32_t> picks(rows.rows);
    for (size_t row = 0; row < rows.rows; ++row) {
      picks[row] = static_cast<uint32_t>(IsMarked(omitted, row) ? rows.rows : row);
    }
    const std::array parts{rows.columns[c], Column::Repeat(column.type.physical(), value, 1)};
    rows.columns[c] = Concatenate(parts).Gather(picks);
  }
}

Column ComputedColumns::RowsThatKeep(const Generated& column, const RowChanges& changes,
                                     size_t rows) const {
  const std::vector<size_t>& inputs = column.varying_inputs;
  if (inputs.empty()) return {};
  const Column& first = changes.omitted[inputs[0]];
  for (const size_t input : inputs) {
    const Column& other = changes.omitted[input];
    if (first.size() == 0 && other.size() == 0) continue;
    for (size_t row = 0; row < rows; ++row) {
      const bool omits_first = IsMarked(first, row);
      if (omits_first == IsMarked(other, row) || IsMarked(changes.deletes, row)) continue;
      const auto name = [&](size_t c) { return QuoteForMessage(schema_.columns[c].name); };
      Fail(ErrorCode::kBadInput,
           "a partial update gives column {} but not {}, and generated column {} reads both; give "
           "all of its inputs or none",
           name(omits_first ? input : inputs[0]), name(omits_first ? inputs[0] : input),
           name(column.position));
    }
  }
  return first;
}

}  // namespace stele
