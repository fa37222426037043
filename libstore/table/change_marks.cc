#include "libstore/table/change_marks.h"

#include <algorithm>
#include <cstring>

#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

// Null if the column marks no row.
const int64_t* MarksIn(const Column& marks, size_t rows) {
  if (marks.size() == 0) return nullptr;
  Ensure(marks.physical() == Physical::kInt64 && marks.size() == rows, "each row has its mark");
  const int64_t* const values = marks.values<int64_t>();
  return std::any_of(values, values + rows, [](int64_t mark) { return mark != 0; }) ? values
                                                                                    : nullptr;
}

class MarkWriter {
 public:
  MarkWriter(const TableSchema& schema, Batch& rows)
      : first_word_(schema.columns.size()), rows_(rows) {}

  template <typename IsSet>
  void Set(size_t bit, IsSet is_set) {
    while (rows_.columns.size() <= first_word_ + first_word_ / 64) {
      rows_.columns.push_back(Column::Repeat(Physical::kInt64, Value::Integer(0), rows_.rows));
    }
    auto* const words = rows_.columns[first_word_ + bit / 64].mutable_values<uint64_t>();
    for (size_t i = 0; i < rows_.rows; ++i) words[i] |= uint64_t{is_set(i)} << (bit % 64);
  }

 private:
  const size_t first_word_;
  Batch& rows_;
};

bool IsKeyColumn(const TableSchema& schema, size_t column) {
  return std::ranges::find(schema.key, column) != schema.key.end();
}

void CheckNulls(const TableSchema& schema, const TableName& table, const Batch& rows) {
  const ChangeMarks marks(schema, rows);
  for (size_t c = 0; c < schema.columns.size(); ++c) {
    const uint8_t* const nulls = rows.columns[c].nulls();
    if (schema.columns[c].nullable || nulls == nullptr) continue;
    if (std::memchr(nulls, 1, rows.rows) == nullptr) continue;
    const bool is_key = IsKeyColumn(schema, c);
    for (size_t row = 0; row < rows.rows; ++row) {
      if (nulls[row] == 0 || marks.Omits(row, c) || (marks.Deletes(row) && !is_key)) continue;
      Fail(ErrorCode::kBadInput, "column {} of table {} is NOT NULL; give it a value in every row",
           QuoteForMessage(schema.columns[c].name), QuoteForMessage(table.ToString()));
    }
  }
}

}  // namespace

void RequirePartialUpdates(const TableSchema& schema, const TableName& table) {
  if (schema.model == KeyModel::kUnique || schema.model == KeyModel::kPrimary) return;
  Fail(ErrorCode::kInvalid, "a partial update needs a UNIQUE or PRIMARY KEY table, and {} is {}",
       QuoteForMessage(table.ToString()),
       schema.is_keyed() ? "AGGREGATE; use REPLACE_IF_NOT_NULL columns" : "DUPLICATE");
}

void RequireOmittable(const TableSchema& schema, const TableName& table, size_t column) {
  RequirePartialUpdates(schema, table);
  if (!IsKeyColumn(schema, column)) return;
  Fail(ErrorCode::kInvalid, "a partial update of table {} must give key column {} in every row",
       QuoteForMessage(table.ToString()), QuoteForMessage(schema.columns[column].name));
}

void RequireDeletesByKey(const TableSchema& schema, const TableName& table) {
  if (schema.is_keyed()) return;
  Fail(ErrorCode::kInvalid, "table {} is DUPLICATE, so it has no key to delete by; use DELETE",
       QuoteForMessage(table.ToString()));
}

Batch AttachChanges(const TableSchema& schema, const TableName& table, const Batch& rows,
                    const RowChanges& changes) {
  const size_t columns = schema.columns.size();
  Ensure(rows.columns.size() == columns, "a write gives every column");
  Ensure(changes.omitted.empty() || changes.omitted.size() == columns, "each column has its marks");
  for (size_t c = 0; c < columns; ++c) {
    const Column& values = rows.columns[c];
    Ensure(values.physical() == schema.columns[c].type.physical() && values.size() == rows.rows,
           "a written column has its type's form and the batch's size");
  }

  Batch marked = rows;
  MarkWriter writer(schema, marked);
  for (size_t c = 0; c < changes.omitted.size(); ++c) {
    const int64_t* const omitted = MarksIn(changes.omitted[c], rows.rows);
    if (omitted == nullptr) continue;
    RequireOmittable(schema, table, c);
    writer.Set(c + 1, [&](size_t row) { return omitted[row] != 0; });
  }
  if (const int64_t* const deletes = MarksIn(changes.deletes, rows.rows)) {
    RequireDeletesByKey(schema, table);
    writer.Set(0, [&](size_t row) { return deletes[row] != 0; });
    // NULL is no value of such a column, so a delete that holds it gives no sequence.
    if (const auto c = schema.sequence_column; c && !schema.columns[*c].nullable) {
      writer.Set(*c + 1,
                 [&](size_t row) { return deletes[row] != 0 && rows.columns[*c].IsNull(row); });
    }
  }
  CheckNulls(schema, table, marked);
  return marked;
}

ChangeMarks::ChangeMarks(const TableSchema& schema, const Batch& rows) {
  for (size_t c = schema.columns.size(); c < rows.columns.size(); ++c) {
    words_.push_back(rows.columns[c].values<uint64_t>());
  }
}

bool ChangeMarks::OmitsAny(size_t row) const {
  for (size_t w = 0; w < words_.size(); ++w) {
    if (words_[w][row] >> (w == 0 ? 1 : 0) != 0) return true;
  }
  return false;
}

bool ChangeMarks::AnyOmits(RowSpan rows, size_t column) const {
  return std::ranges::any_of(rows, [&](uint32_t row) { return Omits(row, column); });
}

}  // namespace stele
