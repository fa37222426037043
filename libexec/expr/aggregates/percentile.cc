#include <bit>
#include <cmath>
#include <vector>

#include "libexec/expr/aggregates/accumulators.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/memory_accounting.h"
#include "libstore/column/ordering.h"

namespace stele {
namespace {

// Of `count` values. nth(i) gives the ith least; a second call is for the one after that.
template <typename Nth>
std::optional<double> Percentile(size_t count, double fraction, Nth nth) {
  if (count == 0) return {};
  const double rank = fraction * static_cast<double>(count - 1);
  const double below = nth(static_cast<size_t>(rank));
  const double share = rank - std::floor(rank);
  if (share == 0) return below;
  const double above = nth(static_cast<size_t>(rank) + 1);
  const double gap = above - below;
  return std::isfinite(gap) ? below + gap * share : below * (1 - share) + above * share;
}

// Keeps every value. The second argument is the fraction, which all rows share.
class PercentileAccumulator final : public ValueKeeper {
 public:
  void Resize(size_t groups) override {
    values_.resize(groups);
    charge_.Set(values_.capacity() * sizeof(Array<double>));
  }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const values = args[0].values<double>();
    ForEachPresent(args[0].nulls(), groups.size(), [&](size_t i) {
      if (!fraction_) fraction_ = args[1].values<double>()[i];
      values_[groups[i]].push_back(values[i]);
    });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const auto& from = static_cast<const PercentileAccumulator&>(other);
    if (!fraction_) fraction_ = from.fraction_;
    for (size_t i = 0; i < sources.size(); ++i)
      values_[targets[i]].append(from.values_[sources[i]]);
  }

  Column Finish(size_t first, size_t count) const override {
    Array<double> values;
    return CollectResults<double>(Physical::kDouble, count, [&](size_t i) -> std::optional<double> {
      values.clear();
      values.append(values_[first + i]);
      const auto less = [](double a, double b) { return ValueLess(a, b); };
      bool is_split = false;
      return Percentile(values.size(), fraction_.value_or(0), [&](size_t n) {
        if (std::exchange(is_split, true)) {
          return *std::min_element(values.begin() + n, values.end(), less);
        }
        std::nth_element(values.begin(), values.begin() + n, values.end(), less);
        return values[n];
      });
    });
  }

 private:
  std::optional<double> fraction_;
  std::vector<Array<double>> values_;
  MemoryCharge charge_;
};

// The values of a frame that moves within a stretch: a Fenwick tree counts them by rank.
class MovingValues {
 public:
  MovingValues(const Column& values, FrameStretch stretch, bool distinct)
      : first_row_(stretch.first_row), ranks_(stretch.end_row - first_row_) {
    Array<Entry> entries;
    for (uint32_t i = 0; i < ranks_.size(); ++i) {
      ranks_[i] = kNoRank;
      if (values.IsNull(first_row_ + i)) continue;
      entries.push_back({values.values<double>()[first_row_ + i], i});
    }
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return ValueLess(a.value, b.value) || (!ValueLess(b.value, a.value) && a.row < b.row);
    });
    for (const auto& [value, row] : entries) {
      if (sorted_.empty() || ValueLess(sorted_[sorted_.size() - 1], value)) {
        sorted_.push_back(value);
      } else if (distinct) {
        continue;
      }
      ranks_[row] = static_cast<uint32_t>(sorted_.size());
    }
    counts_.resize(sorted_.size() + 1, 0);
  }

  void MoveTo(uint32_t begin, uint32_t end) {
    while (end_ < end - first_row_) Count(end_++, 1);
    while (begin_ > begin - first_row_) Count(--begin_, 1);
    while (begin_ < begin - first_row_) Count(begin_++, -1);
    while (end_ > end - first_row_) Count(--end_, -1);
  }

  size_t size() const { return static_cast<size_t>(size_); }

  double Nth(size_t n) const {
    size_t passed = 0;
    for (size_t step = std::bit_floor(sorted_.size()); step > 0; step /= 2) {
      if (passed + step >= counts_.size() || counts_[passed + step] > n) continue;
      passed += step;
      n -= counts_[passed];
    }
    return sorted_[passed];
  }

 private:
  static constexpr uint32_t kNoRank = 0;

  struct Entry {
    double value;
    uint32_t row;
  };

  void Count(uint32_t row, int change) {
    if (ranks_[row] == kNoRank) return;
    size_ += change;
    for (size_t node = ranks_[row]; node < counts_.size(); node += node & -node) {
      counts_[node] += static_cast<uint32_t>(change);
    }
  }

  uint32_t first_row_;
  Array<uint32_t> ranks_;  // From 1.
  Array<double> sorted_;
  Array<uint32_t> counts_;
  int64_t size_ = 0;
  uint32_t begin_ = 0;  // These two count from `first_row_`.
  uint32_t end_ = 0;
};

}  // namespace

Column PercentileOfFrames(const AggregateCall& call, std::span<const Column> args, RowSpan begins,
                          RowSpan ends) {
  const double fraction = args[1].values<double>()[0];
  FrameStretch stretch;
  std::optional<MovingValues> values;
  return CollectResults<double>(Physical::kDouble, begins.size(), [&](size_t i) {
    if (i % kBatchRows == 0) ThrowIfCancelled();
    if (begins[i] == ends[i]) return std::optional<double>();
    if (!stretch.Holds(begins[i], ends[i])) {
      stretch = FrameStretch(begins, ends, i);
      values.emplace(args[0], stretch, call.distinct);
    }
    values->MoveTo(begins[i], ends[i]);
    return Percentile(values->size(), fraction, [&](size_t n) { return values->Nth(n); });
  });
}

std::unique_ptr<Accumulator> MakePercentile(const AggregateCall&) {
  return std::make_unique<PercentileAccumulator>();
}

}  // namespace stele
