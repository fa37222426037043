#include "tests/operators/test_plan.h"

#include <fmt/core.h>

#include <random>

#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr int64_t kSparseStep = 1'000'000'007;
constexpr std::string_view kTextPrefix = "a long prefix ";

DataType TypeOf(Spelling spelling) {
  if (spelling == Spelling::kText) return DataType::String();
  return spelling == Spelling::kWide ? DataType::LargeInt() : DataType::BigInt();
}

// Each spelling keeps the integers' order.
void Spell(int64_t value, Spelling spelling, Column& column, size_t row) {
  if (spelling == Spelling::kText) {
    column.mutable_values<StringRef>()[row] =
        column.mutable_heap().Copy(fmt::format("{}{:09}", kTextPrefix, value));
  } else if (spelling == Spelling::kWide) {
    column.mutable_values<Int128>()[row] = Int128{value} << 70;
  } else {
    column.mutable_values<int64_t>()[row] =
        value * (spelling == Spelling::kSparse ? kSparseStep : 1);
  }
}

int64_t Unspell(const Value& value, Spelling spelling) {
  if (value.is_null()) return kNull;
  if (spelling == Spelling::kText) return std::stoll(value.text().substr(kTextPrefix.size()));
  if (spelling == Spelling::kWide) return static_cast<int64_t>(value.integer() >> 70);
  return value.int64() / (spelling == Spelling::kSparse ? kSparseStep : 1);
}

}  // namespace

ColumnId TestPlan::AddColumn(DataType type, Spelling spelling) {
  spellings_.push_back(spelling);
  return plan_.columns.Add("c", type);
}

PlanPtr TestPlan::Values(const Rows& rows, const std::vector<Spelling>& spellings,
                         std::vector<ColumnId>& ids) {
  ValuesOp values{{}, {{}, rows.size()}};
  for (size_t c = 0; c < spellings.size(); ++c) {
    Column column = Column::Allocate(TypeOf(spellings[c]).physical(), rows.size());
    uint8_t* nulls = nullptr;
    for (size_t r = 0; r < rows.size(); ++r) {
      const bool is_null = rows[r][c] == kNull;
      // A NULL hides a value that other rows really have.
      Spell(is_null ? static_cast<int64_t>(r % 3) : rows[r][c], spellings[c], column, r);
      if (is_null && nulls == nullptr) nulls = column.AllocateNulls();
      if (is_null) nulls[r] = 1;
    }
    values.rows.columns.push_back(std::move(column));
    values.columns.push_back(AddColumn(TypeOf(spellings[c]), spellings[c]));
  }
  ids = values.columns;
  return MakePlan(std::move(values));
}

Rows TestPlan::Run(PlanPtr root, std::vector<ColumnId> output) {
  plan_.root = std::move(root);
  plan_.output = std::move(output);
  Rows result;
  uint64_t next_position = 0;
  SetThreadCount(3);
  ExecutePlan(plan_, {[&](uint64_t position, const Batch& rows) {
                Ensure(position == next_position++ && rows.rows != 0,
                       "batches come in order and hold rows");
                for (size_t r = 0; r < rows.rows; ++r) {
                  Row& row = result.emplace_back();
                  for (size_t c = 0; c < rows.columns.size(); ++c) {
                    row[c] = Unspell(rows.columns[c].ValueAt(r), spellings_[plan_.output[c]]);
                  }
                }
              }});
  return result;
}

Rows RandomRows(uint32_t seed, size_t count, const std::vector<int64_t>& distinct,
                bool with_nulls) {
  std::mt19937 random(seed);
  Rows rows(count);
  for (Row& row : rows) {
    for (size_t c = 0; c < distinct.size(); ++c) {
      row[c] =
          with_nulls && random() % 16 == 0 ? kNull : static_cast<int64_t>(random()) % distinct[c];
    }
  }
  return rows;
}

}  // namespace stele
