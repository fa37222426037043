#include <cstring>
#include <limits>

#include "libexec/expr/aggregates/accumulators.h"
#include "libstore/column/ordering.h"

// The aggregates that keep one of their inputs.
namespace stele {
namespace {

enum class Pick : uint8_t { kLeast, kGreatest, kAny };

template <Pick kPick, typename T>
bool Beats(const T& value, const T& kept) {
  return kPick == Pick::kGreatest ? ValueLess(kept, value) : ValueLess(value, kept);
}

// A number's slot starts as the value that beats no other, so that updating it takes no branch.
// That makes the least as cheap as any.
template <typename T, Pick kPick>
class NumberPicker final : public RowAccumulator {
 public:
  explicit NumberPicker(Physical physical) : physical_(physical) {}

  void Resize(size_t groups) override {
    kept_.resize(groups, Worst());
    seen_.resize(groups, 0);
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const T* const values = args[0].values<T>();
    T* const kept = kept_.data();
    uint8_t* const seen = seen_.data();
    ForEachPresent(args[0].nulls(), groups.size(), [=](size_t i) {
      const uint32_t group = groups[i];
      kept[group] = Better(values[i], kept[group]);
      seen[group] = 1;
    });
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    if (args[0].nulls() != nullptr) return RowAccumulator::UpdateRuns(args, groups, ends);
    const T* const values = args[0].values<T>();
    for (size_t run = 0, i = 0; run < ends.size(); ++run) {
      if (i == ends[run]) continue;
      T best = kept_[groups[run]];
      for (const size_t end = ends[run]; i < end; ++i) best = Better(values[i], best);
      kept_[groups[run]] = best;
      seen_[groups[run]] = 1;
    }
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const auto& from = static_cast<const NumberPicker&>(other);
    for (size_t i = 0; i < sources.size(); ++i) {
      kept_[targets[i]] = Better(from.kept_[sources[i]], kept_[targets[i]]);
      seen_[targets[i]] |= from.seen_[sources[i]];
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return {Finish(first, count)};
  }

  void Import(std::span<const Column> states, RowSpan groups) override { Update(states, groups); }

  Column Finish(size_t first, size_t count) const override {
    return CollectResults<T>(physical_, count, [&](size_t i) {
      return seen_[first + i] != 0 ? std::optional(kept_[first + i]) : std::nullopt;
    });
  }

 private:
  static T Better(T value, T kept) { return Beats<kPick>(value, kept) ? value : kept; }

  static T Worst() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, double>) {
      return kPick == Pick::kGreatest ? -Limits::infinity() : Limits::quiet_NaN();
    } else if constexpr (std::is_same_v<T, Int128>) {
      return kPick == Pick::kGreatest ? kInt128Min : kInt128Max;
    } else {
      return kPick == Pick::kGreatest ? Limits::min() : Limits::max();
    }
  }

  Physical physical_;
  Array<T> kept_;
  Array<uint8_t> seen_;
};

template <Pick kPick>
class TextPicker final : public RowAccumulator {
 public:
  void Resize(size_t groups) override { slots_.resize(groups, Slot()); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const Column texts = args[0].Flatten();
    const auto* const values = texts.values<StringRef>();
    ForEachPresent(texts.nulls(), groups.size(), [&](size_t i) { Offer(groups[i], values[i]); });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slot& from = static_cast<const TextPicker&>(other).slots_[sources[i]];
      if (from.seen) Offer(targets[i], from.text);
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return {Finish(first, count)};
  }

  void Import(std::span<const Column> states, RowSpan groups) override { Update(states, groups); }

  Column Finish(size_t first, size_t count) const override {
    auto copies = std::make_shared<StringHeap>();
    Column result = CollectResults<StringRef>(Physical::kString, count, [&](size_t i) {
      const Slot& slot = slots_[first + i];
      return slot.seen ? std::optional(copies->Copy(slot.text)) : std::nullopt;
    });
    result.mutable_heap().Retain(std::move(copies));
    return result;
  }

 private:
  // Long text overwrites the group's own room, so memory does not grow with the input.
  struct Slot {
    StringRef text = {};
    char* room = nullptr;
    uint32_t room_bytes = 0;
    bool seen = false;
  };

  void Offer(uint32_t group, const StringRef& text) {
    Slot& slot = slots_[group];
    if (slot.seen && (kPick == Pick::kAny || !Beats<kPick>(text, slot.text))) return;
    slot.seen = true;
    slot.text = text;
    if (text.is_inline()) return;
    if (text.size() > slot.room_bytes) {
      slot.room_bytes = std::max(text.size(), 2 * slot.room_bytes);
      slot.room = heap_.Allocate(slot.room_bytes);
    }
    std::memcpy(slot.room, text.data(), text.size());
    slot.text = StringRef({slot.room, text.size()});
  }

  Array<Slot> slots_;
  StringHeap heap_;
};

template <Pick kPick>
std::unique_ptr<Accumulator> MakePicker(Physical physical) {
  return VisitPhysical(physical, [&]<typename T>(std::type_identity<T>) {
    std::unique_ptr<Accumulator> picker;
    if constexpr (std::is_same_v<T, StringRef>) {
      picker = std::make_unique<TextPicker<kPick>>();
    } else {
      picker =
          std::make_unique<NumberPicker<T, kPick == Pick::kAny ? Pick::kLeast : kPick>>(physical);
    }
    return picker;
  });
}

}  // namespace

std::unique_ptr<Accumulator> MakeMin(const AggregateCall& call) {
  return MakePicker<Pick::kLeast>(call.type.physical());
}

std::unique_ptr<Accumulator> MakeMax(const AggregateCall& call) {
  return MakePicker<Pick::kGreatest>(call.type.physical());
}

std::unique_ptr<Accumulator> MakeAnyValue(const AggregateCall& call) {
  return MakePicker<Pick::kAny>(call.type.physical());
}

}  // namespace stele
