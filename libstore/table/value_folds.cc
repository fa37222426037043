#include "libstore/table/value_folds.h"

#include <type_traits>

#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/bitmap_value.h"
#include "libstore/column/hll_value.h"
#include "libstore/column/ordering.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

// Keeps one value of each group. NULL gives way to any other.
template <typename Replaces>
Column PickValues(const Column& values, KeyGroups groups, Replaces replaces) {
  Array<uint32_t> picks(groups.size());
  for (size_t g = 0; g < groups.size(); ++g) {
    uint32_t kept = groups[g][0];
    for (const uint32_t row : groups[g].subspan(1)) {
      if (!values.IsNull(row) && (values.IsNull(kept) || replaces(row, kept))) kept = row;
    }
    picks[g] = kept;
  }
  return values.Gather(picks);
}

Column PickLast(const Column& values, KeyGroups groups) {
  Array<uint32_t> picks(groups.size());
  for (size_t g = 0; g < groups.size(); ++g) picks[g] = groups[g].back();
  return values.Gather(picks);
}

Column PickExtreme(const Column& values, KeyGroups groups, bool greatest) {
  return VisitPhysical(values.physical(), [&]<typename T>(std::type_identity<T>) {
    const T* const held = values.values<T>();
    return PickValues(values, groups, [&](uint32_t row, uint32_t kept) {
      return greatest ? ValueLess(held[kept], held[row]) : ValueLess(held[row], held[kept]);
    });
  });
}

template <typename Set>
Column Unite(const ColumnSchema& column, const Column& values, KeyGroups groups,
             const std::function<std::string(size_t)>& describe_key) {
  Column unions = Column::Allocate(Physical::kString, groups.size());
  uint8_t* const nulls = values.nulls() != nullptr ? unions.AllocateNulls() : nullptr;
  for (size_t g = 0; g < groups.size(); ++g) {
    Set set;
    bool is_null = true;
    for (const uint32_t row : groups[g]) {
      if (values.IsNull(row)) continue;
      set.Merge(values.TextAt(row).view());
      is_null = false;
    }
    const std::string bytes = set.Serialize();
    if (bytes.size() > kMaxStringBytes) {
      Fail(ErrorCode::kLimitExceeded,
           "the union of column {} for key {} is over {} MiB; use a finer key",
           QuoteForMessage(column.name), describe_key(g), kMaxStringBytes >> 20);
    }
    unions.mutable_values<StringRef>()[g] = unions.mutable_heap().Copy(bytes);
    if (is_null) nulls[g] = 1;
  }
  return unions;
}

// `add_up(group)` gives its sum, in which NULL counts as 0. A group of NULLs alone is NULL.
template <typename T, typename AddUp>
Column SumGroups(const Column& values, KeyGroups groups, AddUp add_up) {
  Column sums = Column::Allocate(values.physical(), groups.size());
  uint8_t* const nulls = values.nulls() != nullptr ? sums.AllocateNulls() : nullptr;
  for (size_t g = 0; g < groups.size(); ++g) {
    sums.mutable_values<T>()[g] = add_up(g);
    if (nulls == nullptr) continue;
    nulls[g] = 1;
    for (const uint32_t row : groups[g]) nulls[g] &= values.nulls()[row];
  }
  return sums;
}

template <typename T>
Column SumExact(const ColumnSchema& column, const Column& values, KeyGroups groups,
                const std::function<std::string(size_t)>& describe_key) {
  const Int128 largest = LargestValue(column.type);
  const Int128 smallest = column.type.is_decimal() ? -largest : -largest - 1;
  return SumGroups<T>(values, groups, [&](size_t group) {
    Int128 sum = 0;
    bool wrapped = false;
    for (const uint32_t row : groups[group]) {
      if (!values.IsNull(row))
        wrapped |= __builtin_add_overflow(sum, values.values<T>()[row], &sum);
    }
    if (wrapped || sum < smallest || sum > largest) {
      Fail(ErrorCode::kOverflow,
           "the SUM of column {} for key {} does not fit {}; widen the column",
           QuoteForMessage(column.name), describe_key(group), ToString(column.type));
    }
    return static_cast<T>(sum);
  });
}

// Rounds at each step, so that the sum does not depend on how the rows were split into writes.
template <typename Precision>
Column SumFloating(const Column& values, KeyGroups groups) {
  return SumGroups<double>(values, groups, [&](size_t group) {
    Precision sum = 0;
    for (const uint32_t row : groups[group]) {
      if (!values.IsNull(row)) sum += static_cast<Precision>(values.values<double>()[row]);
    }
    return sum;
  });
}

Column Sum(const ColumnSchema& column, const Column& values, KeyGroups groups,
           const std::function<std::string(size_t)>& describe_key) {
  if (column.type.id == TypeId::kFloat) return SumFloating<float>(values, groups);
  if (column.type.id == TypeId::kDouble) return SumFloating<double>(values, groups);
  return values.physical() == Physical::kInt64
             ? SumExact<int64_t>(column, values, groups, describe_key)
             : SumExact<Int128>(column, values, groups, describe_key);
}

}  // namespace

Column FoldValues(const ColumnSchema& column, const Column& values, KeyGroups groups,
                  const std::function<std::string(size_t group)>& describe_key) {
  switch (column.aggregation) {
    case Aggregation::kSum:
      return Sum(column, values, groups, describe_key);
    case Aggregation::kMin:
    case Aggregation::kMax:
      return PickExtreme(values, groups, column.aggregation == Aggregation::kMax);
    case Aggregation::kReplaceIfNotNull:
      return PickValues(values, groups, [](uint32_t, uint32_t) { return true; });
    case Aggregation::kBitmapUnion:
      return Unite<BitmapValue>(column, values, groups, describe_key);
    case Aggregation::kHllUnion:
      return Unite<HllValue>(column, values, groups, describe_key);
    case Aggregation::kNone:
    case Aggregation::kReplace:
      break;
  }
  return PickLast(values, groups);
}

}  // namespace stele
