#include <cmath>

#include "libexec/expr/aggregates/accumulators.h"

namespace stele {
namespace {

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

  std::vector<Column> Export(size_t first, size_t count) const override {
    return WordsOf(moments_, first, count);
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    for (size_t i = 0; i < groups.size(); ++i) {
      if (const auto from = StateAt<Moments>(states, i); from.count > 0)
        moments_[groups[i]].Add(from);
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
  bool of_sample_;
  bool take_root_;
  Array<Moments> moments_;
};

// The same for pairs. REQUIRES: the first argument is NULL where the second is.
class CovariationAccumulator final : public RowAccumulator {
 public:
  explicit CovariationAccumulator(Covariation measure) : measure_(measure) {}

  void Resize(size_t groups) override { pairs_.resize(groups, Pairs()); }

  void Update(std::span<const Column> args, RowSpan groups) override {
    const auto* const xs = args[0].values<double>();
    const auto* const ys = args[1].values<double>();
    ForEachPresent(args[0].nulls(), groups.size(), [&](size_t i) {
      pairs_[groups[i]].Add({{1, xs[i], 0}, {1, ys[i], 0}, 0});
    });
  }

  void Merge(const Accumulator& other, RowSpan sources, RowSpan targets) override {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Pairs& from = static_cast<const CovariationAccumulator&>(other).pairs_[sources[i]];
      if (from.x.count > 0) pairs_[targets[i]].Add(from);
    }
  }

  std::vector<Column> Export(size_t first, size_t count) const override {
    return WordsOf(pairs_, first, count);
  }

  void Import(std::span<const Column> states, RowSpan groups) override {
    for (size_t i = 0; i < groups.size(); ++i) {
      if (const auto from = StateAt<Pairs>(states, i); from.x.count > 0)
        pairs_[groups[i]].Add(from);
    }
  }

  Column Finish(size_t first, size_t count) const override {
    return CollectResults<double>(Physical::kDouble, count, [&](size_t i) -> std::optional<double> {
      const Pairs& pairs = pairs_[first + i];
      const double freedom = pairs.x.count - (measure_ == Covariation::kOfSample ? 1 : 0);
      if (freedom <= 0) return {};
      if (measure_ != Covariation::kCorrelation) return pairs.products / freedom;
      const double spread = std::sqrt(pairs.x.squares) * std::sqrt(pairs.y.squares);
      return spread == 0 ? 0 : std::clamp(pairs.products / spread, -1.0, 1.0);
    });
  }

 private:
  struct Pairs {
    Moments x;
    Moments y;
    double products = 0;

    void Add(const Pairs& other) {
      const double weight = x.count * other.x.count / (x.count + other.x.count);
      products += other.products + weight * (other.x.mean - x.mean) * (other.y.mean - y.mean);
      x.Add(other.x);
      y.Add(other.y);
    }
  };

  Covariation measure_;
  Array<Pairs> pairs_;
};

}  // namespace

std::unique_ptr<Accumulator> MakeCovariation(Covariation measure) {
  return std::make_unique<CovariationAccumulator>(measure);
}

std::unique_ptr<Accumulator> MakeSpread(bool of_sample, bool take_root) {
  return std::make_unique<SpreadAccumulator>(of_sample, take_root);
}

}  // namespace stele
