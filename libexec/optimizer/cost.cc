#include "libexec/optimizer/cost.h"

#include <algorithm>

#include "libexec/optimizer/rewriting.h"

namespace stele {
namespace {

constexpr double kBuildPerRow = 8;
constexpr double kProbePerRow = 3;
constexpr double kRuntimeFilterPerRow = 1;
constexpr double kLoopPerPair = 2;
constexpr double kOutputPerRow = 1;
constexpr double kCopyPerByte = 0.125;
constexpr double kStorePerByte = 0.4;
constexpr double kEntryBytes = 16;
constexpr double kCacheBytes = 1 << 20;

// How much slower a table is for being larger than the cache: from 1 up to 3.
double MissFactor(InputSize table) {
  const double bytes = table.rows * (table.row_bytes + kEntryBytes);
  return 1 + 2 * bytes / (bytes + 4 * kCacheBytes);
}

// Whether probe rows without a match are dropped, so that the scans can drop them first.
bool FiltersProbeSide(JoinType type) {
  return type == JoinType::kInner || type == JoinType::kLeftSemi || type == JoinType::kRight ||
         !OutputsLeft(type);
}

double JoinCost(JoinType type, InputSize probe, InputSize build, const JoinSizes& sizes) {
  const double misses = MissFactor(build);
  const double building = build.rows * (kBuildPerRow + build.row_bytes * kStorePerByte) * misses;
  if (!sizes.has_keys) return building + probe.rows * build.rows * kLoopPerPair;
  const double per_probe = kProbePerRow * misses + probe.row_bytes * kCopyPerByte;
  if (!FiltersProbeSide(type)) return building + probe.rows * per_probe;
  return building + probe.rows * kRuntimeFilterPerRow +
         std::min(probe.rows, sizes.matching_pairs) * per_probe;
}

}  // namespace

JoinChoice CheapestJoin(JoinType type, const JoinSizes& sizes) {
  const JoinChoice as_given{JoinCost(type, sizes.left, sizes.right, sizes), false};
  const auto mirrored = Mirrored(type);
  if (!mirrored) return as_given;
  const JoinChoice swapped{JoinCost(*mirrored, sizes.right, sizes.left, sizes), true};
  return swapped.cost < as_given.cost ? swapped : as_given;
}

double OutputCost(InputSize output) {
  return output.rows * (kOutputPerRow + output.row_bytes * kCopyPerByte);
}

}  // namespace stele
