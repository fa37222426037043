#include "libexec/expr/predicates.h"

#include <bit>
#include <cstring>

#include "libexec/expr/simd.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/hashing.h"
#include "libstore/column/ordering.h"

namespace stele {
namespace {

// Up to this many items, comparing with each beats hashing.
constexpr size_t kShortListItems = 8;

void MarkUnknown(const Operand& operand, size_t rows, Truth* out) {
  const uint8_t* const nulls = operand.column.nulls();
  if (nulls == nullptr) return;
  if (!operand.is_constant) {
    for (size_t i = 0; i < rows; ++i) out[i] = nulls[i] != 0 ? kUnknown : out[i];
  } else if (nulls[0] != 0) {
    std::memset(out, kUnknown, rows);
  }
}

template <typename T>
void CompareWide(bool less, const Operand& a, const Operand& b, Truth yes, size_t rows,
                 Truth* out) {
  const T* const left = a.column.values<T>();
  const T* const right = b.column.values<T>();
  const size_t left_mask = a.row_mask();
  const size_t right_mask = b.row_mask();
  const Truth no = kTrue - yes;
  if (less) {
    for (size_t i = 0; i < rows; ++i)
      out[i] = left[i & left_mask] < right[i & right_mask] ? yes : no;
  } else {
    for (size_t i = 0; i < rows; ++i)
      out[i] = left[i & left_mask] == right[i & right_mask] ? yes : no;
  }
}

void CompareValues(bool less, const Operand& a, const Operand& b, Truth yes, size_t rows,
                   Truth* out) {
  switch (a.column.physical()) {
    case Physical::kInt128:
      return CompareWide<Int128>(less, a, b, yes, rows, out);
    case Physical::kString:
      return CompareWide<StringRef>(less, a, b, yes, rows, out);
    default:
      return simd::Compare(less, a, b, yes, rows, out);
  }
}

// Equality that takes no branch unless long text agrees in its length and first bytes.
template <typename T>
bool IsItem(const T& value, const T& item) {
  if constexpr (std::is_same_v<T, StringRef>) {
    if (item.is_inline()) {
      return ((value.head_word() ^ item.head_word()) | (value.tail_word() ^ item.tail_word())) == 0;
    }
  }
  return ValueEqual(value, item);
}

}  // namespace

void CompareRows(CompareOp op, const Operand& a, const Operand& b, size_t rows, Truth* out) {
  using enum CompareOp;
  const bool less = op != kEqual && op != kNotEqual && op != kNullSafeEqual;
  const bool swapped = op == kGreater || op == kLessEqual;
  const bool negated = op == kNotEqual || op == kLessEqual || op == kGreaterEqual;
  CompareValues(less, swapped ? b : a, swapped ? a : b, negated ? kFalse : kTrue, rows, out);
  MarkUnknown(a, rows, out);
  MarkUnknown(b, rows, out);
  if (op != kNullSafeEqual) return;
  for (size_t i = 0; i < rows; ++i) {
    if (out[i] == kUnknown) out[i] = a.IsNull(i) && b.IsNull(i) ? kTrue : kFalse;
  }
}

void ToTruths(const Operand& booleans, size_t rows, Truth* out) {
  const auto* const values = booleans.column.values<int64_t>();
  if (booleans.is_constant) {
    std::memset(out, values[0] != 0 ? kTrue : kFalse, rows);
  } else {
    for (size_t i = 0; i < rows; ++i) out[i] = static_cast<Truth>((values[i] & 1) * kTrue);
  }
  MarkUnknown(booleans, rows, out);
}

Column FromTruths(const Truth* truths, size_t rows) {
  Column result = Column::Allocate(Physical::kInt64, rows);
  auto* const values = result.mutable_values<int64_t>();
  for (size_t i = 0; i < rows; ++i) values[i] = truths[i] / kTrue;
  if (simd::CountEqual(truths, rows, kUnknown) != 0) {
    uint8_t* const nulls = result.AllocateNulls();
    for (size_t i = 0; i < rows; ++i) nulls[i] = truths[i] == kUnknown ? 1 : 0;
  }
  return result;
}

ValueSet::ValueSet(Physical physical, std::span<const ExprPtr> constants) {
  ColumnBuilder items(physical);
  for (const ExprPtr& constant : constants) {
    if (constant->value.is_null()) {
      if_absent_ = kUnknown;
    } else {
      items.Append(constant->value);
    }
  }
  items_ = items.Finish();
  if (items_.size() <= kShortListItems) return;
  slots_.resize(std::bit_ceil(4 * items_.size()), 0);
  Array<uint64_t> hashes(items_.size());
  HashRows({&items_, 1}, hashes.data());
  const size_t mask = slots_.size() - 1;
  for (uint32_t i = 0; i < items_.size(); ++i) {
    size_t slot = hashes[i] & mask;
    while (slots_[slot] != 0) slot = (slot + 1) & mask;
    slots_[slot] = i + 1;
  }
}

template <typename T>
void ValueSet::TestValues(const T* values, size_t rows, const uint8_t* nulls, Truth* out) const {
  const T* const items = items_.values<T>();
  std::memset(out, if_absent_, rows);
  if (slots_.empty()) {
    for (size_t k = 0; k < items_.size(); ++k) {
      const T item = items[k];
      for (size_t i = 0; i < rows; ++i) out[i] = IsItem(values[i], item) ? kTrue : out[i];
    }
    return;
  }
  const uint32_t* const slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  for (size_t i = 0; i < rows; ++i) {
    if (nulls != nullptr && nulls[i] != 0) continue;
    size_t slot = HashValue(values[i]) & mask;
    while (slots[slot] != 0 && !ValueEqual(values[i], items[slots[slot] - 1])) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] != 0) out[i] = kTrue;
  }
}

void ValueSet::Test(const Column& input, Truth* out) const {
  VisitPhysical(input.physical(), [&]<typename T>(std::type_identity<T>) {
    TestValues(input.values<T>(), input.size(), input.nulls(), out);
  });
  MarkUnknown({input}, input.size(), out);
}

}  // namespace stele
