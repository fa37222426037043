#include <cmath>

#include "libexec/expr/aggregates/accumulators.h"

namespace stele {
namespace {

// Variance and standard deviation. It sums squared distances from a running mean, which stays
// accurate for large values that lie close together.
class SpreadAccumulator final : public RowAccumulator {
 public:
  SpreadAccumulator(bool of_sample, bool take_root)
      : of_sample_(of_sample), take_root_(take_root) {}

  void Resize(size_t groups) override { moments_.resize(groups, Moments()); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const values = args[0].values<double>();
    ForEachPresent(args[0].nulls(), groups.size(), [&](size_t i) {
      moments_[groups[i]].Add({1, values[i], 0});
    });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Moments& from = static_cast<const SpreadAccumulator&>(other).moments_[sources[i]];
      if (from.count > 0) moments_[targets[i]].Add(from);
    }
  }

  Column Finish(size_t first, size_t count) const override {
    return CollectResults<double>(Physical::kDouble, count, [&](size_t i) -> std::optional<double> {
      const Moments& moments = moments_[first + i];
      const double freedom = moments.count - (of_sample_ ? 1 : 0);
      if (freedom <= 0) return {};
      const double variance = moments.squares / freedom;
      return take_root_ ? std::sqrt(variance) : variance;
    });
  }

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;

    void Add(Moments other) {
      const double distance = other.mean - mean;
      const double shift = distance * (other.count / (count + other.count));
      squares += other.squares + count * distance * shift;
      mean += shift;
      count += other.count;
    }
  };

  bool of_sample_;
  bool take_root_;
  Array<Moments> moments_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeSpread(bool of_sample, bool take_root) {
  return std::make_unique<SpreadAccumulator>(of_sample, take_root);
}

}  // namespace stele
