#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "libexec/expr/portable_accumulator.h"

// The makers of accumulators, and what their implementations share.
namespace stele {

std::unique_ptr<Accumulator> MakeCount(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeCountIf(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeSum(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeAverage(const AggregateCall& call);
std::unique_ptr<Accumulator> MakePartsAverage(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeRepeatedSum(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeRepeatedAverage(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeMin(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeMax(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeAnyValue(const AggregateCall& call);
std::unique_ptr<Accumulator> MakePickerByKey(const AggregateCall& call, bool of_greatest);
std::unique_ptr<Accumulator> MakeCollector(const AggregateCall& call);
std::unique_ptr<Accumulator> MakePercentile(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeTieCounter(const AggregateCall& call, bool of_greatest);
std::unique_ptr<Accumulator> MakeSpread(bool of_sample, bool take_root);
enum class Covariation : uint8_t { kOfPopulation, kOfSample, kCorrelation };
std::unique_ptr<Accumulator> MakeCovariation(Covariation measure);
std::unique_ptr<Accumulator> MakeBitmapUnion(const AggregateCall& call);
std::unique_ptr<Accumulator> MakeHllUnion(const AggregateCall& call);

// See AggregateKeptValues.
Column PercentileOfFrames(const AggregateCall& call, std::span<const Column> args, RowSpan begins,
                          RowSpan ends);
Column CollectFrames(const AggregateCall& call, std::span<const Column> args, RowSpan begins,
                     RowSpan ends);

// The rows of a frame that is not empty, and of the frames that follow it for as long as each
// overlaps those before.
struct FrameStretch {
  uint32_t first_row = 0;
  uint32_t end_row = 0;

  FrameStretch() = default;
  FrameStretch(RowSpan begins, RowSpan ends, size_t frame)
      : first_row(begins[frame]), end_row(ends[frame]) {
    for (; frame < begins.size() && begins[frame] < end_row; ++frame) {
      end_row = std::max(end_row, ends[frame]);
    }
  }
  bool Holds(uint32_t begin, uint32_t end) const { return begin >= first_row && end <= end_row; }
};

// An accumulator that takes runs as the rows that they stand for, unless it knows better.
template <typename Base>
class TakingRunsAsRows : public Base {
 public:
  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    Array<uint32_t> row_groups;
    for (size_t run = 0; run < ends.size(); ++run) row_groups.resize(ends[run], groups[run]);
    this->Update(args, row_groups);
  }
};
using RowAccumulator = TakingRunsAsRows<PortableAccumulator>;
using ValueKeeper = TakingRunsAsRows<Accumulator>;

// States that are made of 64-bit words, as a column for each word.
template <typename State>
std::vector<Column> WordsOf(const Array<State>& states, size_t first, size_t count) {
  static_assert(sizeof(State) % sizeof(int64_t) == 0);
  std::vector<Column> words;
  for (size_t offset = 0; offset < sizeof(State); offset += sizeof(int64_t)) {
    auto* const values =
        words.emplace_back(Column::Allocate(Physical::kInt64, count)).mutable_values<int64_t>();
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(values + i, reinterpret_cast<const char*>(&states[first + i]) + offset,
                  sizeof(int64_t));
    }
  }
  return words;
}

template <typename State>
State StateAt(std::span<const Column> words, size_t row) {
  std::array<int64_t, sizeof(State) / sizeof(int64_t)> state;
  for (size_t w = 0; w < state.size(); ++w) state[w] = words[w].values<int64_t>()[row];
  return std::bit_cast<State>(state);
}

inline Value Boxed(int64_t value) { return Value::Integer(value); }
inline Value Boxed(Int128 value) { return Value::Integer(value); }
inline Value Boxed(double value) { return Value::Real(value); }
inline Value Boxed(const std::string& value) { return Value::Text(value); }

// Calls visit(i) for each row below `rows` that `nulls` does not mark.
template <typename Visit>
void ForEachPresent(const uint8_t* nulls, size_t rows, Visit visit) {
  if (nulls == nullptr) {
    for (size_t i = 0; i < rows; ++i) visit(i);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      if (nulls[i] == 0) visit(i);
    }
  }
}

// A column of result(i) for each i below `count`, where nothing is NULL.
template <typename T, typename Result>
Column CollectResults(Physical physical, size_t count, Result result) {
  Column column = Column::Allocate(physical, count);
  T* const values = column.mutable_values<T>();
  uint8_t* nulls = nullptr;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<T> value = result(i);
    values[i] = value.value_or(T{});
    if (value) continue;
    if (nulls == nullptr) nulls = column.AllocateNulls();
    nulls[i] = 1;
  }
  return column;
}

// Adding to a group's one slot makes each row wait for the store of an earlier one. With few
// groups, rows take turns among several slots, or lanes, instead.
inline constexpr size_t kLanes = 4;
inline constexpr size_t kMaxLaneGroups = 256;
inline constexpr size_t kMaxRowsPerLane = 1024;

constexpr bool LanesPay(size_t groups, size_t rows) {
  return groups <= kMaxLaneGroups && groups * kLanes * 4 <= rows;
}

// Adds term(i), modulo 2^64, to a lane of group groups[i], and passes each lane's total that is not
// 0 to drain(group, total). REQUIRES: LanesPay.
template <typename Term, typename Drain>
void SumInLanes(size_t group_count, RowSpan groups, Term term, Drain drain) {
  std::array<std::array<uint64_t, kMaxLaneGroups + 8>, kLanes> lanes;  // Skewed across cache sets.
  for (size_t i = 0; i < groups.size();) {
    for (auto& lane : lanes) std::fill_n(lane.begin(), group_count, 0);
    const size_t end = std::min(groups.size(), i + kLanes * kMaxRowsPerLane);
    for (; i + kLanes <= end; i += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane][groups[i + lane]] += term(i + lane);
    }
    for (; i < end; ++i) lanes[i % kLanes][groups[i]] += term(i);
    for (const auto& lane : lanes) {
      for (uint32_t group = 0; group < group_count; ++group) {
        if (lane[group] != 0) drain(group, lane[group]);
      }
    }
  }
}

}  // namespace stele
