#include "libstore/compaction/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "libstore/column/calendar.h"

namespace stele {
namespace {

using Rowsets = std::span<const RowsetRecord>;

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kMinCumulativeScore = 5;
constexpr uint64_t kMinCumulativeBytes = 64 * kMebibyte;
constexpr size_t kMostBaseRowsets = 5;
// Merging this little takes about as long as a commit, so smaller rowsets all count as one size.
constexpr uint64_t kTinyBytes = 256 << 10;
// A writer merges more than this only when so many rowsets of one size have piled up.
constexpr uint64_t kCheapBytes = 2 * kMebibyte;
constexpr size_t kOverdueRowsets = 32;
constexpr uint64_t kSizeClassFactor = 8;

uint64_t LevelOf(uint64_t bytes) {
  return bytes < kTinyBytes ? 0 : std::min(std::bit_floor(bytes), 512 * kMebibyte);
}

uint64_t PromotionBytes(Rowsets rowsets) {
  return std::clamp(BytesOf(rowsets.first(1)) / 20, 128 * kMebibyte, 1024 * kMebibyte);
}

std::optional<CompactionPick> PickForDeadRows(Rowsets rowsets, uint64_t dead_rows,
                                              Eagerness eagerness) {
  uint64_t rows = 0;
  for (const RowsetRecord& rowset : rowsets) {
    for (const FileRecord& segment : rowset.segments) rows += segment.rows;
  }
  const bool for_writer = eagerness == Eagerness::kWriter;
  if (dead_rows * 100 <= rows * (for_writer ? 50 : 30)) return std::nullopt;
  if (for_writer && BytesOf(rowsets) < kTinyBytes) return std::nullopt;
  return CompactionPick{CompactionKind::kBase, 0, rowsets.size(),
                        fmt::format("{}% of the rows are dead", dead_rows * 100 / rows)};
}

// Leaves out the oldest rowsets while they outweigh the rest. A rowset is thus rewritten only with
// about its own size in newer ones, and each byte about once for each doubling.
size_t FirstOfLikeSize(Rowsets rowsets, size_t begin, bool keep_overlapping) {
  for (uint64_t rest = BytesOf(rowsets.subspan(begin)); begin < rowsets.size(); ++begin) {
    const uint64_t oldest = BytesOf(rowsets.subspan(begin, 1));
    rest -= oldest;
    if ((keep_overlapping && rowsets[begin].overlapping) || LevelOf(oldest) <= LevelOf(rest)) break;
  }
  return begin;
}

CompactionPick MergeFrom(Rowsets rowsets, size_t begin) {
  return {CompactionKind::kCumulative, begin, rowsets.size(),
          fmt::format("{} sorted runs of like size lie past the cumulative point",
                      ScoreOf(rowsets.subspan(begin)))};
}

std::optional<CompactionPick> PickCumulative(Rowsets rowsets) {
  size_t begin = CumulativePoint(rowsets);
  if (BytesOf(rowsets.subspan(begin)) < PromotionBytes(rowsets)) {
    begin = FirstOfLikeSize(rowsets, begin, /*keep_overlapping=*/true);
  }
  const uint64_t score = ScoreOf(rowsets.subspan(begin));
  const bool is_large = BytesOf(rowsets.subspan(begin)) >= kMinCumulativeBytes;
  if (score < (is_large ? 2 : kMinCumulativeScore)) return std::nullopt;
  return MergeFrom(rowsets, begin);
}

// The first of the newest rowsets that are each smaller than `bytes`.
size_t FirstBelow(Rowsets rowsets, uint64_t bytes) {
  size_t begin = rowsets.size();
  while (begin > 0 && BytesOf(rowsets.subspan(begin - 1, 1)) < bytes) --begin;
  return begin;
}

// A small write must not pay for rewriting a large table, so rowsets count only in their own class.
std::optional<CompactionPick> PickForWriter(Rowsets rowsets) {
  const size_t cheap = FirstOfLikeSize(rowsets, FirstBelow(rowsets, kCheapBytes), false);
  if (rowsets.size() - cheap >= kMinCumulativeScore &&
      BytesOf(rowsets.subspan(cheap)) <= kCheapBytes) {
    return MergeFrom(rowsets, cheap);
  }
  size_t begin = rowsets.size();
  for (uint64_t least = 0, below = kCheapBytes; begin != 0;
       least = below, below *= kSizeClassFactor) {
    begin = FirstBelow(rowsets, below);
    const auto in_class =
        std::ranges::count_if(rowsets.subspan(begin), [&](const RowsetRecord& rowset) {
          return BytesOf({&rowset, 1}) >= least;
        });
    if (static_cast<size_t>(in_class) >= kOverdueRowsets) return MergeFrom(rowsets, begin);
  }
  return std::nullopt;
}

std::optional<CompactionPick> PickBase(Rowsets rowsets, int64_t now_micros) {
  const size_t end = CumulativePoint(rowsets);
  if (end < 2) return std::nullopt;
  const uint64_t percent = BytesOf(rowsets.subspan(1, end - 1)) * 100 / BytesOf(rowsets.first(1));
  std::string reason;
  if (end > kMostBaseRowsets) {
    reason = fmt::format("{} rowsets lie below the cumulative point", end);
  } else if (percent > 30) {
    reason = fmt::format("the rowsets below the cumulative point add {}% to the base", percent);
  } else if (now_micros - rowsets[0].created_micros > kMicrosPerDay) {
    reason = "the base is over a day old";
  } else {
    return std::nullopt;
  }
  return CompactionPick{CompactionKind::kBase, 0, end, reason};
}

}  // namespace

std::string_view CompactionKindName(CompactionKind kind) {
  if (kind == CompactionKind::kCumulative) return "cumulative";
  return kind == CompactionKind::kBase ? "base" : "full";
}

uint64_t ScoreOf(Rowsets rowsets) {
  uint64_t score = 0;
  for (const RowsetRecord& rowset : rowsets)
    score += rowset.overlapping ? rowset.segments.size() : 1;
  return score;
}

uint64_t BytesOf(Rowsets rowsets) {
  uint64_t bytes = 0;
  for (const RowsetRecord& rowset : rowsets) {
    for (const FileRecord& segment : rowset.segments) bytes += segment.bytes;
  }
  return bytes;
}

size_t CumulativePoint(Rowsets rowsets) {
  size_t point = 0;
  while (point < rowsets.size() && !rowsets[point].overlapping &&
         BytesOf(rowsets.subspan(point, 1)) >= PromotionBytes(rowsets)) {
    ++point;
  }
  return point;
}

std::optional<CompactionPick> PickRowsets(Rowsets rowsets, uint64_t dead_rows, Eagerness eagerness,
                                          int64_t now_micros) {
  if (rowsets.empty()) return std::nullopt;
  if (eagerness == Eagerness::kFull) {
    const uint64_t score = ScoreOf(rowsets);
    if (score == 1 && dead_rows == 0) return std::nullopt;
    return CompactionPick{CompactionKind::kFull, 0, rowsets.size(),
                          fmt::format("sorted runs: {}, dead rows: {}", score, dead_rows)};
  }
  if (auto pick = PickForDeadRows(rowsets, dead_rows, eagerness)) return pick;
  if (eagerness == Eagerness::kWriter) return PickForWriter(rowsets);
  if (auto pick = PickCumulative(rowsets)) return pick;
  return PickBase(rowsets, now_micros);
}

}  // namespace stele
