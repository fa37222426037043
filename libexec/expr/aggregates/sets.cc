#include <vector>

#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/aggregates/state_charge.h"
#include "libstore/column/bitmap_value.h"
#include "libstore/column/hashing.h"
#include "libstore/column/hll_value.h"

namespace stele {
namespace {

// Unites each group's sets, or the hashes of its plain values. Gives the union or its size.
template <typename Set>
class SetUnion final : public RowAccumulator {
 public:
  SetUnion(const AggregateCall& call, bool takes_sets)
      : takes_sets_(takes_sets), gives_sets_(call.type.is_opaque()) {}

  void Resize(size_t groups) override {
    Grew((groups - sets_.size()) * sizeof(Set));
    sets_.resize(groups);
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const Column& values = args[0];
    Grew(kMostBytesPerMember * groups.size() + TextBytesOf(values));
    if (takes_sets_) return Unite(values, groups);
    Array<uint64_t> hashes(groups.size());
    HashRows(args, hashes.data());
    ForEachPresent(values.nulls(), groups.size(),
                   [&](size_t i) { sets_[groups[i]].Add(hashes[i]); });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const std::vector<Set>& from = static_cast<const SetUnion&>(other).sets_;
    for (size_t i = 0; i < sources.size(); ++i) {
      Grew(from[sources[i]].EstimateBytes());
      sets_[targets[i]].Merge(from[sources[i]]);
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return {Serialized(first, count)};
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    Grew(kMostBytesPerMember * groups.size() + TextBytesOf(states[0]));
    Unite(states[0], groups);
  }

  Column Finish(size_t first, size_t count) const override {
    if (gives_sets_) return Serialized(first, count);
    return CollectResults<int64_t>(Physical::kInt64, count, [&](size_t i) {
      return static_cast<int64_t>(sets_[first + i].Count());
    });
  }

 private:
  static constexpr size_t kMostBytesPerMember = 256;

  void Unite(const Column& sets, RowSpan groups) {
    ForEachPresent(sets.nulls(), groups.size(),
                   [&](size_t i) { sets_[groups[i]].Merge(sets.TextAt(i).view()); });
  }

  Column Serialized(size_t first, size_t count) const {
    Column result = Column::Allocate(Physical::kString, count);
    for (size_t i = 0; i < count; ++i) {
      result.mutable_values<StringRef>()[i] =
          result.mutable_heap().Copy(sets_[first + i].Serialize());
    }
    return result;
  }

  void Grew(size_t most_bytes) {
    charge_.Grew(most_bytes, sets_, [](const Set& set) { return set.EstimateBytes(); });
  }

  StateCharge charge_;
  const bool takes_sets_;
  const bool gives_sets_;
  std::vector<Set> sets_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeBitmapUnion(const AggregateCall& call) {
  return std::make_unique<SetUnion<BitmapValue>>(call, true);
}

std::unique_ptr<Accumulator> MakeHllUnion(const AggregateCall& call) {
  return std::make_unique<SetUnion<HllValue>>(call, call.args[0]->type.is_opaque());
}

}  // namespace stele
