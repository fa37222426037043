// The functions of BITMAP and HLL.
#include "libexec/expr/function.h"
#include "libexec/expr/make_expr.h"
#include "libexec/expr/per_row.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/bitmap_value.h"
#include "libstore/column/hashing.h"
#include "libstore/column/hll_value.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using enum TypeId;
using Bytes = std::string_view;

bool IsMember(Int128 value) { return value == static_cast<uint64_t>(value); }

Bytes NoMembers() { return ""; }

Bytes ToBitmap(RowContext& context, Int128 member) {
  if (!IsMember(member)) {
    Fail(ErrorCode::kOverflow,
         "a BITMAP holds integers from 0 to 2^64 - 1; for others use bitmap_hash");
  }
  return context.CopyText(BitmapValue::SerializeOne(static_cast<uint64_t>(member)));
}

Bytes TextToBitmap(RowContext& context, std::string_view text) {
  Int128 member = 0;
  if (ParseInteger(text, DataType::LargeInt(), member) != ParseStatus::kOk) {
    Fail(ErrorCode::kBadInput,
         "to_bitmap takes an integer, not {}; for other values use bitmap_hash",
         QuoteForMessage(text));
  }
  return ToBitmap(context, member);
}

Column ToBitmapKernel(const KernelCall& call) {
  return call.arg_type(0).is_text() ? PerRow<TextToBitmap>(call) : PerRow<ToBitmap>(call);
}

template <int kBits>
Bytes HashToBitmap(RowContext& context, std::string_view text) {
  return context.CopyText(BitmapValue::SerializeOne(HashValue(StringRef(text)) >> (64 - kBits)));
}

std::optional<Bytes> BitmapFromText(RowContext& context, std::string_view text) {
  const std::optional<BitmapValue> set = BitmapValue::Parse(text);
  return set ? std::optional(context.CopyText(set->Serialize())) : std::nullopt;
}

std::string_view BitmapToText(RowContext& context, Bytes bytes) {
  const BitmapValue set(bytes);
  if (set.Count() > kMaxStringBytes) context.AllocateText(set.Count());  // Refuses it.
  return context.CopyText(set.ToText());
}

template <typename Set>
int64_t CountMembers(Bytes bytes) {
  return static_cast<int64_t>(Set(bytes).Count());
}

int64_t HasMember(Bytes bytes, Int128 member) {
  return IsMember(member) && BitmapValue(bytes).Contains(static_cast<uint64_t>(member)) ? 1 : 0;
}

template <void (BitmapValue::*kCombine)(const BitmapValue&)>
Bytes Combine(RowContext& context, Bytes first, Bytes second) {
  BitmapValue set(first);
  (set.*kCombine)(BitmapValue(second));
  return context.CopyText(set.Serialize());
}

Bytes InExactlyOne(RowContext& context, Bytes first, Bytes second) {
  BitmapValue both(first);
  both.Intersect(BitmapValue(second));
  BitmapValue either(first);
  either.Merge(second);
  either.Subtract(both);
  return context.CopyText(either.Serialize());
}

Bytes HashToHll(RowContext& context, std::string_view text) {
  HllValue sketch;
  sketch.Add(HashValue(StringRef(text)));
  return context.CopyText(sketch.Serialize());
}

// f(a, b, c) is f(f(a, b), c), nested evenly.
ExprPtr BindCombination(const ScalarFunction& function, ExprList args) {
  if (args.size() == 1) return MakeCast(args[0], DataType::Bitmap());
  const auto middle = args.begin() + static_cast<ptrdiff_t>(args.size() / 2);
  return BoundCall(function, DataType::Bitmap(),
                   {BindCombination(function, {args.begin(), middle}),
                    BindCombination(function, {middle, args.end()})});
}

// NULL makes an empty set, so that it can go into a column that is NOT NULL.
template <TypeId kResult, TypeId kParameter>
ExprPtr BindSetOfOne(const ScalarFunction& function, ExprList args) {
  return MakeCall("coalesce", {Returns<kResult, kParameter>(function, std::move(args)),
                               MakeConstant(Value::Text(""), DataType{kResult})});
}

// A cast would drop a fraction, and turn other text into NULL.
ExprPtr BindToBitmap(const ScalarFunction& function, ExprList args) {
  return args[0]->type.is_integer() ? BindSetOfOne<kBitmap, kLargeInt>(function, std::move(args))
                                    : BindSetOfOne<kBitmap, kString>(function, std::move(args));
}

// clang-format off
constexpr ScalarFunction kFunctions[] = {
    {"to_bitmap", "", "to_bitmap(n)", "The set of one integer; empty for NULL.",
     1, 1, BindToBitmap, ToBitmapKernel},
    {"bitmap_hash", "", "bitmap_hash(x)", "The set of a 32-bit hash of its text; empty for NULL.",
     1, 1, BindSetOfOne<kBitmap, kString>, PerRow<HashToBitmap<32>>},
    {"bitmap_hash64", "", "bitmap_hash64(x)", "The same with a 64-bit hash.",
     1, 1, BindSetOfOne<kBitmap, kString>, PerRow<HashToBitmap<64>>},
    {"bitmap_empty", "", "bitmap_empty()", "The empty set.",
     0, 0, Returns<kBitmap>, PerRow<NoMembers>},
    {"bitmap_from_string", "", "bitmap_from_string(text)", "The set written like '1,2,3', or NULL.",
     1, 1, Returns<kBitmap, kString>, PerRow<BitmapFromText>, NullRule::kStrictOrMore},
    {"bitmap_to_string", "", "bitmap_to_string(b)", "The members, ascending, like '1,2,3'.",
     1, 1, Returns<kString, kBitmap>, PerRow<BitmapToText>},
    {"bitmap_count", "", "bitmap_count(b)", "The number of members.",
     1, 1, Returns<kBigInt, kBitmap>, PerRow<CountMembers<BitmapValue>>},
    {"bitmap_contains", "", "bitmap_contains(b, n)", "Whether n is a member.",
     2, 2, Returns<kBoolean, kBitmap, kLargeInt>, PerRow<HasMember>},
    {"bitmap_or", "", "bitmap_or(b, b, ...)", "The members of any.",
     2, kAnyCount, BindCombination, PerRow<Combine<&BitmapValue::Merge>>},
    {"bitmap_and", "", "bitmap_and(b, b, ...)", "The members of all.",
     2, kAnyCount, BindCombination, PerRow<Combine<&BitmapValue::Intersect>>},
    {"bitmap_xor", "", "bitmap_xor(b, b, ...)", "The members of an odd number of them.",
     2, kAnyCount, BindCombination, PerRow<InExactlyOne>},
    {"bitmap_and_not", "bitmap_andnot", "bitmap_and_not(b, b)", "The members of the first alone.",
     2, 2, BindCombination, PerRow<Combine<&BitmapValue::Subtract>>},
    {"hll_hash", "", "hll_hash(x)", "The sketch of one value's text; empty for NULL.",
     1, 1, BindSetOfOne<kHll, kString>, PerRow<HashToHll>},
    {"hll_empty", "", "hll_empty()", "The sketch of no values.",
     0, 0, Returns<kHll>, PerRow<NoMembers>},
    {"hll_cardinality", "", "hll_cardinality(h)", "About how many distinct values it has seen.",
     1, 1, Returns<kBigInt, kHll>, PerRow<CountMembers<HllValue>>},
};
// clang-format on

}  // namespace

std::span<const ScalarFunction> SetFunctions() { return kFunctions; }

}  // namespace stele
