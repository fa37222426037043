#include <cstring>

#include "libexec/expr/aggregates/accumulators.h"
#include "libexec/expr/simd.h"

namespace stele {
namespace {

// Counts the rows in which no argument is NULL.
class CountAccumulator final : public PortableAccumulator {
 public:
  explicit CountAccumulator(bool only_true) : only_true_(only_true) {}

  void Resize(size_t groups) override { counts_.resize(groups, 0); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    if (const uint8_t* const skipped = SkippedRows(args, groups.size())) {
      Add(groups, [skipped](size_t i) -> uint64_t { return skipped[i] ^ 1; });
    } else {
      Add(groups, [](size_t) -> uint64_t { return 1; });
    }
  }

  void UpdateRuns(std::span<const Column> args, RowSpan groups, RowSpan ends) override {
    if (ends.empty()) return;
    const uint8_t* const skipped = SkippedRows(args, ends.back());
    uint64_t* const counts = counts_.data();
    size_t begin = 0;
    for (size_t run = 0; run < ends.size(); begin = ends[run++]) {
      const size_t rows = ends[run] - begin;
      counts[groups[run]] += skipped == nullptr ? rows : simd::CountEqual(skipped + begin, rows, 0);
    }
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    const uint64_t* const from = static_cast<const CountAccumulator&>(other).counts_.data();
    uint64_t* const counts = counts_.data();
    for (size_t i = 0; i < sources.size(); ++i) counts[targets[i]] += from[sources[i]];
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return {Finish(first, count)};
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    const auto* const from = states[0].values<uint64_t>();
    for (size_t i = 0; i < groups.size(); ++i) counts_[groups[i]] += from[i];
  }

  Column Finish(size_t first, size_t count) const override {
    Column result = Column::Allocate(Physical::kInt64, count);
    std::copy_n(counts_.data() + first, count, result.mutable_values<uint64_t>());
    return result;
  }

 private:
  // Marks the rows that do not count, or is null.
  const uint8_t* SkippedRows(std::span<const Column> args, size_t rows) {
    if (args.empty()) return nullptr;
    if (args.size() == 1 && !only_true_) return args[0].nulls();
    skipped_.clear();
    skipped_.resize(rows, 0);
    uint8_t* const skipped = skipped_.data();
    if (only_true_) {
      const auto* const truths = args[0].values<int64_t>();
      for (size_t i = 0; i < rows; ++i) skipped[i] = static_cast<uint8_t>(~truths[i] & 1);
    }
    for (const Column& arg : args) {
      const uint8_t* const nulls = arg.nulls();
      for (size_t i = 0; nulls != nullptr && i < rows; ++i) skipped[i] |= nulls[i];
    }
    return skipped;
  }

  template <typename Term>
  void Add(RowSpan groups, Term term) {
    uint64_t* const counts = counts_.data();
    if (LanesPay(counts_.size(), groups.size())) {
      SumInLanes(counts_.size(), groups, term,
                 [counts](uint32_t group, uint64_t total) { counts[group] += total; });
    } else {
      for (size_t i = 0; i < groups.size(); ++i) counts[groups[i]] += term(i);
    }
  }

  bool only_true_;
  Array<uint64_t> counts_;
  Array<uint8_t> skipped_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeCount(const AggregateCall&) {
  return std::make_unique<CountAccumulator>(false);
}

std::unique_ptr<Accumulator> MakeCountIf(const AggregateCall&) {
  return std::make_unique<CountAccumulator>(true);
}

}  // namespace stele
