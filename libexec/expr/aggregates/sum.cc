#include <bit>
#include <limits>

#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/exact.h"
#include "libexec/expr/simd.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

// A group's exact sum, which is low + carry * 2^128, and how many rows it has.
struct Total {
  Int128 low = 0;
  int64_t carry = 0;
  int64_t count = 0;

  void Add(Int128 value, int64_t rows) {
    if (__builtin_add_overflow(low, value, &low)) [[unlikely]]
      carry += value < 0 ? -1 : 1;
    count += rows;
  }

  void Add(const Total& other) {
    Add(other.low, other.count);
    carry += other.carry;
  }

  // Adds `value` once for each of the rows, in halves whose products fit.
  void AddRepeated(Int128 value, int64_t rows) {
    Add(Int128{static_cast<uint64_t>(value)} * rows, rows);
    const Int128 upper = (value >> 64) * rows;
    const auto shifted = static_cast<Int128>(static_cast<UInt128>(upper) << 64);
    Add(shifted, 0);
    carry += static_cast<int64_t>(upper >> 64) + (shifted < 0 ? 1 : 0);
  }

  WideNumber AsWide() const {
    const Int128 high = Int128{carry} - (low < 0 ? 1 : 0);
    const auto bits = static_cast<UInt128>(low);
    if (high >= 0) return {false, Magnitude(high), bits};
    return {true, Magnitude(high) - (bits != 0 ? 1 : 0), -bits};
  }
};

// Turns exact totals into the results of SUM or AVG.
class TotalFinisher {
 public:
  TotalFinisher(const AggregateCall& call, bool is_average)
      : type_(call.type), input_scale_(call.args[0]->type.scale), is_average_(is_average) {}

  template <typename TotalOf>
  Column Finish(size_t count, TotalOf total_of) const {
    const IntegerBounds limits = LimitsOf(type_);
    const auto collect = [&]<typename T>(std::type_identity<T>) {
      return CollectResults<T>(type_.physical(), count, [&](size_t i) -> std::optional<T> {
        const Total total = total_of(i);
        if (total.count == 0) return {};
        if constexpr (std::is_same_v<T, double>) {
          return (ToDouble(total.low, 0) + static_cast<double>(total.carry) * 0x1p128) /
                 static_cast<double>(total.count);
        } else {
          const std::optional<Int128> result = is_average_        ? Average(total)
                                               : total.carry == 0 ? std::optional(total.low)
                                                                  : std::nullopt;
          if (!result || !Contains(limits, *result)) FailOverflow();
          return static_cast<T>(*result);
        }
      });
    };
    if (type_.is_floating()) return collect(std::type_identity<double>{});
    if (type_.physical() == Physical::kInt64) return collect(std::type_identity<int64_t>{});
    return collect(std::type_identity<Int128>{});
  }

 private:
  std::optional<Int128> Average(const Total& total) const {
    const int digits = type_.scale - input_scale_;
    if (total.carry == 0 && FitsInt64(total.low)) {
      return DivideRounding(total.low * kPowersOfTen[digits], total.count,
                            Rounding::kHalfAwayFromZero);
    }
    std::optional<Int128> quotient = ScaledQuotient(total.AsWide(), digits, total.count);
    if (!quotient) return std::nullopt;
    // The remainder is below the count, so arithmetic that wraps at 128 bits still finds it.
    const auto remainder = static_cast<Int128>(
        static_cast<UInt128>(total.low) * static_cast<UInt128>(kPowersOfTen[digits]) -
        static_cast<UInt128>(*quotient) * static_cast<UInt128>(total.count));
    const Int128 carried = DivideRounding(remainder, total.count, Rounding::kHalfAwayFromZero);
    return __builtin_add_overflow(*quotient, carried, &*quotient) ? std::nullopt : quotient;
  }

  [[noreturn]] void FailOverflow() const {
    Fail(ErrorCode::kOverflow, "overflow: a result of {} does not fit {}; cast its argument to {}",
         is_average_ ? "avg" : "sum", ToString(type_),
         type_.id == TypeId::kBigInt ? "LARGEINT" : "DOUBLE");
  }

  DataType type_;
  int input_scale_;
  bool is_average_;
};

// Whether most rows are in the group of the row before, judging by the first few hundred.
bool ComeInRuns(RowSpan groups) {
  constexpr size_t kSampleRows = 256;
  constexpr size_t kLeastRunRows = 5;
  if (groups.size() <= kSampleRows) return false;
  uint32_t runs = 0;
  for (size_t i = 0; i < kSampleRows; ++i) runs += groups[i] != groups[i + 1] ? 1 : 0;
  return runs * kLeastRunRows <= kSampleRows;
}

// SUM or AVG of 64-bit input, in eight bytes a group, and eight more for AVG's count. A sum that
// outgrows its slot moves its high part to a carry, and there are no carries until one does.
template <bool kAverage>
class NarrowSum final : public RowAccumulator {
 public:
  explicit NarrowSum(const AggregateCall& call) : finisher_(call, kAverage) {}

  void Resize(size_t groups) override {
    slots_.resize(groups, Slot());
    if (!carries_.empty()) carries_.resize(groups, 0);
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const values = args[0].values<int64_t>();
    const uint8_t* const nulls = args[0].nulls();
    Slot* const slots = slots_.data();
    simd::GroupSums sums;
    if (nulls == nullptr && simd::TrySumFewGroups(values, groups, slots_.size(), sums)) {
      for (size_t group = 0; group < slots_.size(); ++group) {
        if (sums[group].count > 0) Add(slots[group], sums[group].sum, sums[group].count);
      }
      return;
    }
    const bool lanes_pay = LanesPay(slots_.size(), groups.size());
    if ((!lanes_pay && !ComeInRuns(groups)) ||
        simd::MagnitudeBits(values, groups.size()) > kLaneValueBits) {
      return ForEachPresent(nulls, groups.size(),
                            [=, this](size_t i) { Add(slots[groups[i]], values[i], 1); });
    }
    if (!lanes_pay) return AddByRuns(values, nulls, groups);
    // A lane counts its rows in the bits above its sum, so one add does both.
    const auto term = [values](size_t i) { return static_cast<uint64_t>(values[i]) + kLaneRow; };
    const auto drain = [&](uint32_t group, uint64_t total) {
      const uint64_t rows = (total + kLaneRow / 2) / kLaneRow;
      Add(slots[group], static_cast<int64_t>(total - rows * kLaneRow), static_cast<int64_t>(rows));
    };
    if (nulls == nullptr) return SumInLanes(slots_.size(), groups, term, drain);
    SumInLanes(
        slots_.size(), groups, [=](size_t i) { return term(i) & (uint64_t{nulls[i]} - 1); }, drain);
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    if (ends.empty()) return;
    const auto* const values = args[0].values<int64_t>();
    const size_t rows = ends.back();
    if (args[0].nulls() != nullptr ||
        simd::MagnitudeBits(values, rows) + static_cast<int>(std::bit_width(rows)) > 63) {
      return RowAccumulator::UpdateRuns(args, groups, ends);
    }
    if (rows >= ends.size() * kLongRunRows) {
      return AddRuns(groups, ends, [values](size_t begin, size_t end) {
        return simd::WrappingSum(values + begin, end - begin);
      });
    }
    // Differences of a running total, since the end of a short loop is a mispredicted branch.
    Array<int64_t> running(rows + 1);
    int64_t* const totals = running.data();
    int64_t total = totals[0] = 0;
    for (size_t i = 0; i < rows; ++i) totals[i + 1] = total += values[i];
    AddRuns(groups, ends,
            [totals](size_t begin, size_t end) { return totals[end] - totals[begin]; });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const auto& from = static_cast<const NarrowSum&>(other);
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slot& slot = from.slots_[sources[i]];
      if (slot.sum != kNoRows) Add(slots_[targets[i]], slot.sum, CountOf(slot));
    }
    if (from.carries_.empty()) return;
    carries_.resize(slots_.size(), 0);
    for (size_t i = 0; i < sources.size(); ++i) carries_[targets[i]] += from.carries_[sources[i]];
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    std::vector<Column> states = WordsOf(slots_, first, count);
    states.push_back(carries_.empty() ? Column::Repeat(Physical::kInt64, Value::Integer(0), count)
                                      : WordsOf(carries_, first, count)[0]);
    return states;
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    const auto* const carries = states.back().values<int64_t>();
    for (size_t i = 0; i < groups.size(); ++i) {
      const auto slot = StateAt<Slot>(states, i);
      if (slot.sum != kNoRows) Add(slots_[groups[i]], slot.sum, CountOf(slot));
      if (carries[i] == 0) continue;
      carries_.resize(slots_.size(), 0);
      carries_[groups[i]] += carries[i];
    }
  }

  Column Finish(size_t first, size_t count) const override {
    const Slot* const slots = slots_.data() + first;
    const int64_t* const carries = carries_.empty() ? nullptr : carries_.data() + first;
    return finisher_.Finish(count, [=](size_t i) {
      const Int128 carried = carries == nullptr ? 0 : Int128{carries[i]} << kCarryShift;
      return Total{carried + slots[i].sum, 0, CountOf(slots[i])};
    });
  }

 private:
  static constexpr int64_t kNoRows = std::numeric_limits<int64_t>::min();
  static constexpr int kCarryShift = 62;
  static constexpr int kLaneValueBits = 41;
  static constexpr uint64_t kLaneRow = uint64_t{1} << 53;
  static_assert((kMaxRowsPerLane << kLaneValueBits) < kLaneRow / 2);
  static_assert(kMaxRowsPerLane < std::numeric_limits<uint64_t>::max() / kLaneRow);
  static constexpr size_t kLongRunRows = 32;

  struct SumSlot {
    int64_t sum = kNoRows;
  };
  struct AverageSlot {
    int64_t sum = kNoRows;
    int64_t count = 0;
  };
  using Slot = std::conditional_t<kAverage, AverageSlot, SumSlot>;

  // SUM knows only whether there were any rows.
  static int64_t CountOf(const SumSlot& slot) { return slot.sum != kNoRows ? 1 : 0; }
  static int64_t CountOf(const AverageSlot& slot) { return slot.count; }

  void Add(Slot& slot, int64_t value, int64_t rows) {
    const int64_t before = slot.sum & -static_cast<int64_t>(slot.sum != kNoRows);
    int64_t after = 0;
    if (__builtin_add_overflow(before, value, &after) || after == kNoRows) [[unlikely]] {
      after = Carry(slot, Int128{before} + value);
    }
    slot.sum = after;
    if constexpr (kAverage) slot.count += rows;
  }

  // Returns what is left for the slot.
  [[gnu::noinline]] int64_t Carry(const Slot& slot, Int128 sum) {
    carries_.resize(slots_.size(), 0);
    carries_[static_cast<size_t>(&slot - slots_.data())] +=
        static_cast<int64_t>(sum >> kCarryShift);
    return static_cast<int64_t>(sum & ((Int128{1} << kCarryShift) - 1));
  }

  // Adds differences of a running total, so that no row waits for the store of the one before it.
  void AddByRuns(const int64_t* values, const uint8_t* nulls, RowSpan groups) {
    struct RunEnd {
      uint64_t total = 0;
      uint32_t count = 0;
      uint32_t group = 0;
    };
    constexpr size_t kBlockRows = 512;
    static constexpr std::array<uint8_t, kBlockRows> kNoNulls{};
    std::array<RunEnd, kBlockRows> ends;
    for (size_t first = 0; first < groups.size(); first += kBlockRows) {
      const size_t rows = std::min(kBlockRows, groups.size() - first);
      const uint8_t* const marks = nulls != nullptr ? nulls + first : kNoNulls.data();
      RunEnd last{0, 0, groups[first]};
      size_t run = 0;
      for (size_t i = 0; i < rows; ++i) {
        run += groups[first + i] != last.group ? 1 : 0;
        last.group = groups[first + i];
        last.total += static_cast<uint64_t>(values[first + i]) & (uint64_t{marks[i]} - 1);
        last.count += marks[i] ^ 1U;
        ends[run] = last;
      }
      RunEnd before;
      for (const RunEnd& end : std::span(ends).first(run + 1)) {
        if (end.count == before.count) continue;
        Add(slots_[end.group], static_cast<int64_t>(end.total - before.total),
            end.count - before.count);
        before = end;
      }
    }
  }

  template <typename SumOf>
  void AddRuns(RowSpan groups, RowSpan ends, SumOf sum_of) {
    Slot* const slots = slots_.data();
    size_t begin = 0;
    for (size_t run = 0; run < ends.size(); begin = ends[run++]) {
      const auto rows = static_cast<int64_t>(ends[run] - begin);
      if (rows != 0) Add(slots[groups[run]], sum_of(begin, ends[run]), rows);
    }
  }

  TotalFinisher finisher_;
  Array<Slot> slots_;
  Array<int64_t> carries_;
};

// SUM or AVG of 128-bit input.
class WideSum : public RowAccumulator {
 public:
  WideSum(const AggregateCall& call, bool is_average) : finisher_(call, is_average) {}

  void Resize(size_t groups) override { totals_.resize(groups, Total()); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const values = args[0].values<Int128>();
    Total* const totals = totals_.data();
    ForEachPresent(args[0].nulls(), groups.size(),
                   [=](size_t i) { totals[groups[i]].Add(values[i], 1); });
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    if (args[0].nulls() != nullptr) return RowAccumulator::UpdateRuns(args, groups, ends);
    const auto* const values = args[0].values<Int128>();
    for (size_t run = 0, i = 0; run < ends.size(); ++run) {
      Total total = totals_[groups[run]];
      for (; i < ends[run]; ++i) total.Add(values[i], 1);
      totals_[groups[run]] = total;
    }
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const Array<Total>& from = static_cast<const WideSum&>(other).totals_;
    for (size_t i = 0; i < sources.size(); ++i) totals_[targets[i]].Add(from[sources[i]]);
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return WordsOf(totals_, first, count);
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    for (size_t i = 0; i < groups.size(); ++i) totals_[groups[i]].Add(StateAt<Total>(states, i));
  }

  Column Finish(size_t first, size_t count) const override {
    return finisher_.Finish(count, [&](size_t i) { return totals_[first + i]; });
  }

 protected:
  TotalFinisher finisher_;
  Array<Total> totals_;
};

// SUM or AVG of rows that each stand for as many as the second argument says. The first is the
// value of each of those if `kRepeats`, and otherwise their sum.
template <bool kRepeats>
class WeightedSum final : public WideSum {
 public:
  using WideSum::WideSum;

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const rows = args[1].values<int64_t>();
    const auto add_all = [&](const auto* values) {
      ForEachPresent(args[0].nulls(), groups.size(), [&](size_t i) {
        if constexpr (kRepeats) {
          totals_[groups[i]].AddRepeated(values[i], rows[i]);
        } else {
          totals_[groups[i]].Add(values[i], rows[i]);
        }
      });
    };
    if (args[0].physical() == Physical::kInt64) return add_all(args[0].values<int64_t>());
    add_all(args[0].values<Int128>());
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    RowAccumulator::UpdateRuns(args, groups, ends);  // NOLINT(bugprone-parent-virtual-call)
  }
};

class FloatingSum final : public RowAccumulator {
 public:
  explicit FloatingSum(bool is_average) : is_average_(is_average) {}

  void Resize(size_t groups) override { slots_.resize(groups, Slot()); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const values = args[0].values<double>();
    Slot* const slots = slots_.data();
    ForEachPresent(args[0].nulls(), groups.size(), [=](size_t i) {
      slots[groups[i]].Add({values[i], 1});
    });
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    if (args[0].nulls() != nullptr) return RowAccumulator::UpdateRuns(args, groups, ends);
    const auto* const values = args[0].values<double>();
    for (size_t run = 0, i = 0; run < ends.size(); ++run) {
      const auto rows = static_cast<int64_t>(ends[run] - i);
      std::array<double, kLanes> sums = {};
      for (; i + kLanes <= ends[run]; i += kLanes) {
        for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += values[i + lane];
      }
      double sum = 0;
      for (const double lane_sum : sums) sum += lane_sum;
      for (; i < ends[run]; ++i) sum += values[i];
      slots_[groups[run]].Add({sum, rows});
    }
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const Array<Slot>& from = static_cast<const FloatingSum&>(other).slots_;
    for (size_t i = 0; i < sources.size(); ++i) slots_[targets[i]].Add(from[sources[i]]);
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return WordsOf(slots_, first, count);
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    for (size_t i = 0; i < groups.size(); ++i) slots_[groups[i]].Add(StateAt<Slot>(states, i));
  }

  Column Finish(size_t first, size_t count) const override {
    return CollectResults<double>(Physical::kDouble, count, [&](size_t i) -> std::optional<double> {
      const Slot& slot = slots_[first + i];
      if (slot.count == 0) return {};
      return is_average_ ? slot.sum / static_cast<double>(slot.count) : slot.sum;
    });
  }

 private:
  struct Slot {
    double sum = 0;
    int64_t count = 0;

    void Add(Slot other) {
      sum += other.sum;
      count += other.count;
    }
  };

  bool is_average_;
  Array<Slot> slots_;
};

template <bool kAverage>
std::unique_ptr<Accumulator> MakeSumOrAverage(const AggregateCall& call) {
  const Physical input = call.args[0]->type.physical();
  if (input == Physical::kInt64) return std::make_unique<NarrowSum<kAverage>>(call);
  if (input == Physical::kInt128) return std::make_unique<WideSum>(call, kAverage);
  return std::make_unique<FloatingSum>(kAverage);
}

}  // namespace

std::unique_ptr<Accumulator> MakeSum(const AggregateCall& call) {
  return MakeSumOrAverage<false>(call);
}

std::unique_ptr<Accumulator> MakeAverage(const AggregateCall& call) {
  return MakeSumOrAverage<true>(call);
}

std::unique_ptr<Accumulator> MakePartsAverage(const AggregateCall& call) {
  return std::make_unique<WeightedSum<false>>(call, /*is_average=*/true);
}

std::unique_ptr<Accumulator> MakeRepeatedSum(const AggregateCall& call) {
  return std::make_unique<WeightedSum<true>>(call, /*is_average=*/false);
}

std::unique_ptr<Accumulator> MakeRepeatedAverage(const AggregateCall& call) {
  return std::make_unique<WeightedSum<true>>(call, /*is_average=*/true);
}

}  // namespace stele
