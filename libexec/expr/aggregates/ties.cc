#include <string>
#include <type_traits>
#include <vector>

#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/aggregates/state_charge.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/ordering.h"

namespace stele {
namespace {

template <typename T>
class TieCounter final : public RowAccumulator {
 public:
  TieCounter(Physical physical, bool of_greatest)
      : physical_(physical), of_greatest_(of_greatest) {}

  void Resize(size_t groups) override {
    Grew((groups - slots_.size()) * sizeof(Slot));
    slots_.resize(groups);
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    Grew(TextBytesOf(args[0]));
    const Column flat = args[0].Flatten();
    const T* const values = flat.values<T>();
    const auto* const weights = args[1].values<int64_t>();
    ForEachPresent(flat.nulls(), groups.size(), [&](size_t i) {
      if constexpr (kIsText) {
        Offer(slots_[groups[i]], values[i].view(), weights[i]);
      } else {
        Offer(slots_[groups[i]], values[i], weights[i]);
      }
    });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slot& from = static_cast<const TieCounter&>(other).slots_[sources[i]];
      Grew(TextBytesIn(from));
      if (from.seen) Offer(slots_[targets[i]], from.extreme, from.ties);
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    ColumnBuilder extremes(physical_);
    for (size_t i = 0; i < count; ++i) {
      const Slot& slot = slots_[first + i];
      extremes.Append(slot.seen ? Boxed(slot.extreme) : Value());
    }
    return {extremes.Finish(), Finish(first, count)};
  }

  void Import(std::span<const Column> states, RowSpan groups) override { Update(states, groups); }

  Column Finish(size_t first, size_t count) const override {
    return CollectResults<int64_t>(Physical::kInt64, count,
                                   [&](size_t i) { return slots_[first + i].ties; });
  }

 private:
  static constexpr bool kIsText = std::is_same_v<T, StringRef>;
  using Seen = std::conditional_t<kIsText, std::string_view, T>;
  struct Slot {
    std::conditional_t<kIsText, std::string, T> extreme = {};
    int64_t ties = 0;
    bool seen = false;
  };

  static size_t TextBytesIn([[maybe_unused]] const Slot& slot) {
    if constexpr (kIsText) return slot.extreme.size();
    return 0;
  }
  void Grew(size_t most_bytes) { charge_.Grew(most_bytes, slots_, TextBytesIn); }

  void Offer(Slot& slot, Seen value, int64_t weight) const {
    const Seen extreme = slot.extreme;
    if (!slot.seen || (of_greatest_ ? ValueLess(extreme, value) : ValueLess(value, extreme))) {
      slot.extreme = value;
      slot.ties = weight;
      slot.seen = true;
    } else if (ValueEqual(value, extreme)) {
      slot.ties += weight;
    }
  }

  Physical physical_;
  bool of_greatest_;
  std::vector<Slot> slots_;
  StateCharge charge_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeTieCounter(const AggregateCall& call, bool of_greatest) {
  return VisitPhysical(call.args[0]->type.physical(), [&]<typename T>(std::type_identity<T>) {
    return std::unique_ptr<Accumulator>(
        std::make_unique<TieCounter<T>>(call.args[0]->type.physical(), of_greatest));
  });
}

}  // namespace stele
