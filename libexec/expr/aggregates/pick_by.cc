#include <string>
#include <type_traits>
#include <vector>

#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/aggregates/state_charge.h"
#include "libstore/column/column_builder.h"
#include "libstore/column/ordering.h"

namespace stele {
namespace {

// min_by and max_by. Of values whose keys tie it keeps the least, so that the result never depends
// on the order of the rows.
template <typename Key>
class PickerByKey final : public RowAccumulator {
 public:
  PickerByKey(Physical result, Physical key, bool of_greatest)
      : result_(result), key_(key), of_greatest_(of_greatest) {}

  void Resize(size_t groups) override {
    Grew((groups - slots_.size()) * sizeof(Slot));
    slots_.resize(groups);
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    Grew(TextBytesOf(args[0]) + TextBytesOf(args[1]));
    const Column flat = args[1].Flatten();
    const Key* const keys = flat.values<Key>();
    ForEachPresent(flat.nulls(), groups.size(), [&](size_t i) {
      if (args[0].IsNull(i)) return;
      const auto value = [&] { return args[0].ValueAt(i); };
      if constexpr (kIsText) {
        Offer(slots_[groups[i]], keys[i].view(), value);
      } else {
        Offer(slots_[groups[i]], keys[i], value);
      }
    });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slot& from = static_cast<const PickerByKey&>(other).slots_[sources[i]];
      Grew(TextBytesIn(from));
      if (!from.value.is_null()) Offer(slots_[targets[i]], from.key, [&] { return from.value; });
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    ColumnBuilder keys(key_);
    for (size_t i = 0; i < count; ++i) keys.Append(Boxed(slots_[first + i].key));
    return {Finish(first, count), keys.Finish()};
  }

  void Import(std::span<const Column> states, RowSpan groups) override { Update(states, groups); }

  Column Finish(size_t first, size_t count) const override {
    ColumnBuilder builder(result_);
    for (size_t i = 0; i < count; ++i) builder.Append(slots_[first + i].value);
    return builder.Finish();
  }

 private:
  static constexpr bool kIsText = std::is_same_v<Key, StringRef>;
  using KeyView = std::conditional_t<kIsText, std::string_view, Key>;
  struct Slot {
    std::conditional_t<kIsText, std::string, Key> key = {};
    Value value;  // NULL until a row is seen.
  };

  static size_t TextBytesIn(const Slot& slot) {
    size_t bytes = slot.value.is_text() ? slot.value.text().size() : 0;
    if constexpr (kIsText) bytes += slot.key.size();
    return bytes;
  }
  void Grew(size_t most_bytes) { charge_.Grew(most_bytes, slots_, TextBytesIn); }

  template <typename GetValue>
  void Offer(Slot& slot, KeyView key, GetValue get_value) const {
    const KeyView kept = slot.key;
    if (slot.value.is_null() || (of_greatest_ ? ValueLess(kept, key) : ValueLess(key, kept))) {
      slot.key = key;
      slot.value = get_value();
    } else if (ValueEqual(key, kept)) {
      if (Value value = get_value(); value < slot.value) slot.value = std::move(value);
    }
  }

  Physical result_;
  Physical key_;
  bool of_greatest_;
  std::vector<Slot> slots_;
  StateCharge charge_;
};

}  // namespace

std::unique_ptr<Accumulator> MakePickerByKey(const AggregateCall& call, bool of_greatest) {
  return VisitPhysical(call.args[1]->type.physical(), [&]<typename T>(std::type_identity<T>) {
    return std::unique_ptr<Accumulator>(std::make_unique<PickerByKey<T>>(
        call.type.physical(), call.args[1]->type.physical(), of_greatest));
  });
}

}  // namespace stele
