#include "libexec/operators/top_n.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "libexec/operators/join/join_table.h"
#include "libexec/pipeline/concatenate.h"
#include "libstore/base/threads.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/ordering.h"

namespace stele {
namespace {

// Writes for each row whether it sorts before (-1), with (0) or after (1) the bound's only row.
void CompareWithBound(const Column& column, const Column& bound, SortOrder order,
                      int8_t* __restrict signs) {
  const Column flat = column.Flatten();
  const size_t rows = flat.size();
  const int8_t null_sign = order.nulls_first ? -1 : 1;
  if (bound.IsNull(0)) {
    std::fill_n(signs, rows, -null_sign);
  } else {
    VisitPhysical(flat.physical(), [&]<typename T>(std::type_identity<T>) {
      const T* const values = flat.values<T>();
      const T limit = bound.values<T>()[0];
      const int8_t less = order.descending ? 1 : -1;
      for (size_t row = 0; row < rows; ++row) {
        const int8_t unequal = ValueLess(values[row], limit) ? less : static_cast<int8_t>(-less);
        signs[row] = ValueEqual(values[row], limit) ? 0 : unequal;
      }
    });
  }
  if (const uint8_t* const nulls = flat.nulls()) {
    const int8_t sign = bound.IsNull(0) ? 0 : null_sign;
    for (size_t row = 0; row < rows; ++row) signs[row] = nulls[row] != 0 ? sign : signs[row];
  }
}

// Calls visit(row) where the sign is not 1, which is seldom.
template <typename Visit>
void ForEachNotAfter(std::span<const int8_t> signs, const Visit& visit) {
  constexpr uint64_t kAllAfter = 0x0101010101010101;
  for (size_t first = 0; first < signs.size(); first += sizeof kAllAfter) {
    // The array's padding covers the last read.
    if (std::memcmp(signs.data() + first, &kAllAfter, sizeof kAllAfter) == 0) continue;
    for (size_t row = first; row < std::min(first + sizeof kAllAfter, signs.size()); ++row) {
      if (signs[row] != 1) visit(static_cast<uint32_t>(row));
    }
  }
}

// The rows that sort before row `last` of `best`, ascending. Each key settles the ties of the last.
Array<uint32_t> RowsBefore(const Batch& rows, const Batch& best, size_t last,
                           std::span<const SortKey> keys) {
  Array<int8_t> signs(rows.rows);
  const auto compare = [&](const SortKey& key, const Column& column, int8_t* to) {
    CompareWithBound(column, best.columns[key.position].Slice(last, 1), key.order, to);
  };
  compare(keys[0], rows.columns[keys[0].position], signs.data());
  Array<uint32_t> chosen;
  for (const SortKey& key : keys.subspan(1)) {
    ForEachNotAfter(signs, [&](uint32_t row) {
      if (signs[row] == 0) chosen.push_back(row);
    });
    if (chosen.empty()) break;
    Array<int8_t> of_ties(chosen.size());
    compare(key, rows.columns[key.position].Gather(chosen), of_ties.data());
    for (size_t i = 0; i < chosen.size(); ++i) signs[chosen[i]] = of_ties[i];
    chosen.clear();
  }
  // A driver's later row loses a full tie.
  ForEachNotAfter(signs, [&](uint32_t row) {
    if (signs[row] < 0) chosen.push_back(row);
  });
  return chosen;
}

}  // namespace

class TopNSink::Predicate final : public RowPredicate {
 public:
  explicit Predicate(TopNSink& sink) : sink_(sink) {}

  size_t Select(const Batch& input, uint32_t* kept) override {
    std::unique_lock lock(sink_.bound_mutex_);
    const Column bound = sink_.bound_;
    lock.unlock();
    if (bound.size() == 0) {
      std::iota(kept, kept + input.rows, 0U);
      return input.rows;
    }
    signs_.resize(input.rows);
    CompareWithBound(input.columns[0], bound, sink_.keys_[0].order, signs_.data());
    size_t count = 0;
    ForEachNotAfter(signs_, [&](uint32_t row) { kept[count++] = row; });
    return count;
  }

 private:
  TopNSink& sink_;
  Array<int8_t> signs_;
};

TopNSink::TopNSink(std::vector<SortKey> keys, std::vector<Physical> physicals, size_t limit,
                   ExternalSort& overflow)
    : keys_(std::move(keys)),
      physicals_(std::move(physicals)),
      limit_(limit),
      overflow_(overflow),
      share_(ThreadCount()),
      candidates_(ThreadCount()) {
  keys_.push_back({physicals_.size(), {}});
  physicals_.push_back(Physical::kInt64);
}

void TopNSink::BeginSource(size_t morsels) {
  source_start_ = std::exchange(morsels_, morsels_ + morsels);
}

bool TopNSink::Consume(Origin origin, Batch rows) {
  Candidates& own = candidates_[origin.driver];
  if (own.is_full) {
    const Array<uint32_t> kept =
        RowsBefore(rows, own.parts[0], limit_ - 1, std::span(keys_).first(keys_.size() - 1));
    if (kept.empty()) return true;
    rows = rows.Gather(kept);
  }
  BlameForMemory("sort", [&] { Add(std::move(rows), source_start_ + origin.morsel, own); });
  return true;
}

void TopNSink::Add(Batch rows, size_t morsel, Candidates& own) {
  if (own.is_full || rows.rows < kFewRows) {
    for (Column& column : rows.columns) column = WithOwnText(column);
  }
  rows.columns.push_back(Column::Repeat(Physical::kInt64, Value::Integer(morsel), rows.rows));
  own.rows += rows.rows;
  own.bytes += FlatBytes(rows);
  own.parts.push_back(std::move(rows));
  if (own.rows >= 2 * limit_ + 16) {
    own.parts = {Best(own.parts)};
    own.rows = limit_;
    own.bytes = FlatBytes(own.parts[0]);
    own.is_full = true;
    OfferBound(WithOwnText(own.parts[0].columns[keys_[0].position].Slice(limit_ - 1, 1)));
  }
  if (!share_.Allows(own.bytes, 2 * own.bytes + own.rows * kSortBytesPerRow)) {
    overflow_.AddRun(std::exchange(own, {}).parts);
  }
}

void TopNSink::OfferBound(Column bound) {
  const std::lock_guard lock(bound_mutex_);
  int8_t sign = -1;
  if (bound_.size() != 0) CompareWithBound(bound, bound_, keys_[0].order, &sign);
  if (sign < 0) bound_ = std::move(bound);
}

std::optional<Batch> TopNSink::Finish() {
  if (overflow_.has_runs()) {
    for (Candidates& own : candidates_) {
      if (own.rows > 0) overflow_.AddRun(std::move(own.parts));
    }
    return std::nullopt;
  }
  std::vector<Batch> parts;
  for (const Candidates& own : candidates_) {
    parts.insert(parts.end(), own.parts.begin(), own.parts.end());
  }
  return Best(parts);
}

RowFilter TopNSink::FilterOn(size_t column) {
  return {{column}, [this] { return std::make_unique<Predicate>(*this); }, /*optional=*/true};
}

// Copies its text, so that the pages of rows that lost can be freed.
Batch TopNSink::Best(std::span<const Batch> parts) const {
  const Batch all = ConcatenateKeepingDictionaries(parts, physicals_);
  const Array<uint32_t> order = SortedOrder(all, keys_);
  Batch best{{}, std::min(limit_, all.rows)};
  for (const Column& column : all.columns) {
    ColumnBuilder builder(column.physical());
    builder.Append(column, {order.data(), best.rows});
    best.columns.push_back(builder.Finish());
  }
  return best;
}

const PlanNode* ScanThatGives(const PlanNode& node, ColumnId& column) {
  if (!Contains(OutputColumns(node), column)) return nullptr;
  if (node.As<ScanOp>() != nullptr) return &node;
  if (const auto* project = node.As<ProjectOp>()) {
    const ExprPtr& expr = std::ranges::find(project->columns, column, &NamedExpr::id)->expr;
    if (expr->kind != ExprKind::kColumn) return nullptr;
    column = expr->column;
  } else if (const auto* join = node.As<HashJoinOp>()) {
    // A right row's fate, or a scalar subquery's error, would depend on the rows dropped.
    if (TracksBuildRows(join->type) || join->type == JoinType::kSingle) return nullptr;
  } else if (node.As<FilterOp>() == nullptr && node.As<ExchangeOp>() == nullptr) {
    return nullptr;
  }
  return ScanThatGives(*node.children[0], column);
}

}  // namespace stele
